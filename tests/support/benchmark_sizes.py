"""With DAMT_BENCH_TINY=1, as in CI, each benchmark runs at a size that shows only that it works.

Made-up models then stand in for downloads, and no bound on time or quality applies.
"""

import os

IS_TINY = bool(os.environ.get("DAMT_BENCH_TINY"))


def sized(full, tiny):
    return tiny if IS_TINY else full
