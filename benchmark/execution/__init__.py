"""The step store, and the executors that fill it."""
