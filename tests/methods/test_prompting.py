import math
import threading
from collections import Counter

import pytest
from backbone_checks import small_task, value_of, workspace_on
from chat_server import chat_server, in_turn, word_for_word
from hypothesis import given
from hypothesis import strategies as st

from damt_bench.base.context import StepContext, StepError, running
from damt_bench.base.errors import InputError
from damt_bench.base.options import checked
from damt_bench.methods.engines.chat.answer_reading import read_answer
from damt_bench.methods.engines.chat.endpoint import Endpoint
from damt_bench.methods.engines.chat.prompter import Prompter
from damt_bench.methods.engines.chat.prompting_settings import PromptingSettings
from damt_bench.methods.engines.chat.prompts import Prompt
from damt_bench.methods.engines.retrieval.bm25 import Bm25
from damt_bench.methods.systems.prompted_system import PromptedSystem
from damt_bench.testing import fixture_task

LINES = [f"line {number}" for number in range(6)]
SOURCE, TARGET = "Die Dosis wird langsam erhöht.", "The dose is raised slowly."


@pytest.fixture
def server():
    with chat_server() as found:
        yield found


@pytest.fixture
def context(tmp_path):
    with running(StepContext(tmp_path, cache=tmp_path)) as found:
        yield found


def system_at(server, **settings):
    given = PromptingSettings(**{"endpoint": server.address, "concurrency": 1} | settings)
    return PromptedSystem(Endpoint.of(given), Prompter("de", "en"))


@pytest.mark.parametrize(
    "answer",
    [
        f"Sure! Here is the translation:\n\n{TARGET}",
        f'Sure, here is the English translation: "{TARGET}"',
        f"Certainly!\n{TARGET}\n\nNote: I kept the tense.",
        f"**English:** {TARGET}",
        f"<think>\nHm: a dose.\n</think>\n\n{TARGET}",
        f"```text\n{TARGET}\n```",
        f"{TARGET}\r\nGerman: Noch ein Satz.",
        "The dose\nis raised slowly.",
    ],
)
def test_chatter_is_removed_and_noticed(answer):
    translation, faults = read_answer(answer, Prompt("de", "en", SOURCE))
    assert (translation, bool(faults)) == (TARGET, True)


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ("Übersetzung: fertig", "Translation: done"),
        ("„Ja“", '"Yes"'),
        ("Name:", "Name:"),
        ("Sicher!", "Sure!"),
        ("Erst a, dann b", '"a" and then "b"'),
        ("Achtung, heiß", "Warning: hot"),
    ],
)
def test_a_translation_that_looks_like_chatter_stays(source, answer):
    assert read_answer(f" {answer}\n", Prompt("de", "en", source)) == (answer, set())


@given(st.text(st.sampled_from('ab :"\n\r\x0b\u2028`*')))
def test_any_answer_gives_one_line(answer):
    assert len(read_answer(answer, Prompt("de", "en", SOURCE)).translation.splitlines()) <= 1


def test_bm25_is_the_formula():
    lines = ["a b b", "a c", "c c c d", "?"]
    index = Bm25(lines)
    wanted = []
    for counts in (Counter(line.split()) for line in lines):
        damping = 1.5 * (0.25 + 0.75 * counts.total() / 2.5)
        rarities = {"b": math.log(1 + 3.5 / 1.5), "c": math.log(1 + 2.5 / 2.5)}
        wanted.append(sum(r * 2.5 * counts[w] / (counts[w] + damping) for w, r in rarities.items()))
    assert index.scores("B, c!") == pytest.approx(wanted)
    assert index.nearest("b c", 9) == [0, 2, 1, 3]


def test_bad_answers_shift_nothing_and_are_counted(server, context):
    server.answer = in_turn("", None, "Here is the translation:\nthird", 400)
    outputs = system_at(server).translate(["", *LINES, LINES[2]])
    assert outputs == ["", "", "", "third", "", *LINES[4:], "third"]
    counts = {"empty": 2, "of several lines": 1, "with chatter": 1, "refused": 1}
    assert context.notes["answers"] == counts
    assert "2 empty" in context.warnings[-1]


def test_limits_timeouts_and_garbage_are_survived(server, context):
    server.answer = in_turn(429, 503, 0.5, b"<html>", b"{}")
    assert system_at(server, timeout=0.2).translate(LINES) == LINES
    assert context.tokens == 10 * len(LINES)


def test_nothing_is_paid_for_twice_after_a_crash(server, context, tmp_path):
    server.answer = lambda _, line: line if line < LINES[3] else 429
    with pytest.raises(StepError, match=r"HTTP 429.*prompting\.concurrency"):
        system_at(server, retries=1).translate(LINES)
    (stored,) = (tmp_path / "answers").glob("*.jsonl")
    stored.write_text(stored.read_text() + '["torn')
    server.answer, server.requests[:] = word_for_word, []
    for _ in range(2):
        assert system_at(server).translate(LINES) == LINES
        assert len(server.requests) == 3
    system_at(server, model="other").translate(LINES)
    assert len(server.requests) == 9


def test_requests_run_side_by_side(server, context):
    together = threading.Barrier(len(LINES), timeout=20)
    server.answer = lambda _, line: (together.wait(), line)[1]
    assert system_at(server, concurrency=len(LINES), retries=0).translate(LINES) == LINES


def test_a_parameter_that_the_model_rejects_is_left_out(server, context):
    server.answer = in_turn(*((400, {"param": name}) for name in ("max_tokens", "temperature")))
    assert system_at(server).translate(LINES) == LINES
    assert server.requests[-1].keys() == {"model", "messages"}


@pytest.mark.parametrize(
    ("status", "said"), [(401, "OPENAI_API_KEY"), (400, "refuses every"), (307, "HTTP 307")]
)
def test_a_failure_names_its_cure_and_never_the_key(server, context, monkeypatch, status, said):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-for-this-test")
    server.answer = lambda *_: status
    with pytest.raises(StepError, match=said) as failure:
        system_at(server).translate(LINES[:2])
    assert "made-up" not in str(failure.value)
    assert server.keys == {"Bearer made-up-for-this-test"}
    assert len(server.requests) <= 2


def test_a_model_must_be_named_where_there_is_a_choice(server):
    server.models = ["large", "small"]
    with pytest.raises(InputError, match=r"prompting\.model=NAME: large, small"):
        system_at(server)


@pytest.mark.parametrize(
    "address", ["localhost:80", "http://me:pw@localhost/v1", "http://localhost?k=1"]
)
def test_an_address_holds_no_key(address):
    with pytest.raises(InputError, match="endpoint cannot be"):
        checked(PromptingSettings, {"endpoint": address})


def test_without_a_model_nothing_is_asked():
    with pytest.raises(InputError, match=r"prompt-fuzzy needs a language model.*endpoint"):
        workspace_on("transformer").system("prompt-fuzzy")


def test_each_method_shows_what_it_should(server, tmp_path):
    data = fixture_task(further=True)
    named = {"prompting": {"endpoint": server.address}}
    workspace, pairs = workspace_on("transformer", named, data=data), list(data.in_parallel)
    terms = dict(data.glossary)
    line, translation = next(pair for pair in pairs if terms.keys() & pair[0].split())

    def prompt(method, workspace=workspace):
        return value_of(workspace.system(method)).prompter.prompt(line)

    assert prompt("prompt") == Prompt("de", "en", line)
    assert prompt("prompt-fuzzy").examples[2] == (line, translation)
    assert len({*prompt("prompt-random").examples} & {*pairs} - {(line, translation)}) == 3
    assert dict(prompt("prompt-terms").terms) == {w: terms[w] for w in line.split() if w in terms}
    small = small_task(tmp_path)
    for source, target in prompt(
        "prompt-back", workspace_on("transformer", named, data=small)
    ).examples:
        assert target in list(small.in_mono_target)
        assert source == word_for_word("English", target)
