"""Run `A --then B --and C`: A and then B, while C runs. Fail if any does. A and B print last."""

import itertools
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor


def split(words, separator):
    groups = itertools.groupby(words, lambda word: word == separator)
    return [list(group) for is_separator, group in groups if not is_separator]


def run_in_turn(words, output=None):
    return [subprocess.call(it, stdout=output, stderr=output) for it in split(words, "--then")]


if __name__ == "__main__":
    behind, in_front = split(sys.argv[1:], "--and")
    with tempfile.TemporaryFile("w+") as kept, ThreadPoolExecutor() as threads:
        waiting = threads.submit(run_in_turn, behind, kept)
        codes = run_in_turn(in_front) + waiting.result()
        kept.seek(0)
        print(kept.read(), end="")
    sys.exit(any(codes))
