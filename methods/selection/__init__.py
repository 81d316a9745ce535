"""Methods that pick the out-of-domain pairs closest to the in domain."""
