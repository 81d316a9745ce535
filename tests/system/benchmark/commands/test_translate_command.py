import os
import threading

import pytest

import damt_bench
from damt_bench.commands.waiting_input import watched
from damt_bench.datasets.readers.lines import decode_lines
from damt_bench.testing import fixture_task

METHODS = ["unadapted", "knn"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("translate") / "run"
    damt_bench.run(suite="fixture", preset="smoke", methods="knn", jobs=0, out=folder)
    return folder


@pytest.mark.parametrize("method", METHODS)
def test_a_line_of_sentences_gives_the_translation_of_each(method, run, translate):
    sentences = list(fixture_task().in_dev.pairs.source)[:80]
    lines = [*sentences, "\u200b\u200d", ". ".join(sentences) + "."]
    *each, blank, whole = translate("\n".join(lines), run, "--method", method).out.splitlines()
    assert blank == ""
    assert whole == ". ".join(each) + "."


def test_what_has_come_through_a_pipe_is_answered_before_waiting_for_more():
    reading, writing = os.pipe()
    lines, answered, to_send = [], [], [b"ree\nfour\n"]

    def answer():
        answered.append(lines.copy())
        os.write(writing, to_send.pop()) if to_send else os.close(writing)

    os.write(writing, b"one\ntwo\nth")
    with os.fdopen(reading, "rb") as pipe:
        stream = decode_lines(watched(pipe, answer), "the pipe")
        reader = threading.Thread(target=lambda: [*map(lines.append, stream)], daemon=True)
        reader.start()
        reader.join(30)
    assert answered == [["one", "two"], ["one", "two", "three", "four"]]
