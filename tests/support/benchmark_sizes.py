"""Lets CI run each benchmark once, at a size that shows only that it still works."""

import os

IS_TINY = bool(os.environ.get("DAMT_BENCH_TINY"))


def sized(full, tiny):
    return tiny if IS_TINY else full
