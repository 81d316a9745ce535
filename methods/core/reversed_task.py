"""A task as a method sees it when it is built for the other direction."""

from damt_bench.methods.core.task import Task


class ReversedTask(Task):
    is_reversed = True
