import json
import math
import threading
from collections import Counter

import pytest
from backbone_checks import small_task, value_of, workspace_on
from chat_server import chat_server, ended, in_turn, word_for_word
from hypothesis import given
from hypothesis import strategies as st

from damt_bench.base.context import StepContext, StepError, running
from damt_bench.base.errors import InputError
from damt_bench.base.files import digest_of
from damt_bench.base.options import checked
from damt_bench.base.segments import Flag, Segment, Translation
from damt_bench.methods.engines.chat.answer_reading import read_answer
from damt_bench.methods.engines.chat.connection import headers_for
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


def read(answer, source=SOURCE, pair=("de", "en"), cut=False):
    found = read_answer(answer, Prompt(*pair, source), cut)
    return found.text, found.flags


@pytest.mark.parametrize(
    "answer",
    [
        f"Sure! Here is the translation:\n\n{TARGET}",
        f'Sure, here is the English translation: "{TARGET}"',
        f"Here it is in English: {TARGET}",
        f"Auf Englisch: {TARGET}",
        f"Voilà :\n{TARGET}",
        f"Certainly!\n{TARGET}\n\nNote: I kept the tense.",
        f"{TARGET} (I kept the passive (and the tense).)",
        f"{TARGET} *(Hinweis: wörtlich)*",
        f"{TARGET} Note: I kept the tense.",
        f"**English:** {TARGET}",
        f"**{TARGET}**",
        f"```text\n{TARGET}\n```",
        f"{TARGET}\r\nGerman: Noch ein Satz.",
        "The dose\nis raised slowly.",
    ],
)
def test_chatter_is_removed_and_flagged(answer):
    assert read(answer) == (TARGET, {Flag.DOUBTFUL_ANSWER})


@pytest.mark.parametrize(
    ("pair", "source", "lead_in", "translation"),
    [
        ("de-en", "Achtung: Es ist heiß.", "Sure, here it is in English:\n", "Caution: It is hot."),
        ("de-en", "Name:", "Here you are:\n", "Name:"),
        ("en-de", TARGET, "Hier ist die deutsche Übersetzung: ", SOURCE),
        ("en-de", "The translation is done.", "Deutsch: ", "Die Übersetzung ist fertig."),
        ("en-fr", "Open the door.", "Voici la traduction : ", "Ouvrez la porte."),
        ("en-zh", "Open the door.", "以下是中文翻译：", "打开门。"),
    ],
)
def test_a_lead_in_is_removed_in_any_language(pair, source, lead_in, translation):
    found = read(lead_in + translation, source, pair.split("-"))
    assert found == (translation, {Flag.DOUBTFUL_ANSWER})


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<think>\n", "\n</think>\n\n"),
        ("", "</think>"),
        ("<thought>", "</thought>\n"),
        ("<seed:think>", "</seed:think>"),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<|channel>thought\n", "\n<channel|>"),
        ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
        ("<|begin_of_thought|>", "<|end_of_thought|>\n<|begin_of_solution|>"),
        ("analysis", "assistantfinal"),
        (
            "<|channel|>analysis<|message|>",
            "<|end|><|start|>assistant<|channel|>final<|message|>",
        ),
    ],
)
def test_a_thought_is_never_taken_for_the_translation(opening, closing):
    thought = opening + "The user wants English: so be brief, and keep the register formal. " * 3
    assert read(thought + closing + TARGET) == (TARGET, set())
    assert read(thought, cut=True) == ("", {Flag.DOUBTFUL_ANSWER, Flag.EMPTY, Flag.CUT})


@pytest.mark.parametrize(
    "answer",
    [
        f"<ponder>Hm.</ponder>{TARGET}",
        f"{TARGET} Or else, the dosage is increased gradually.",
        f"What you asked me for is this: {TARGET}",
    ],
)
def test_what_cannot_be_told_apart_is_kept_and_flagged(answer):
    assert read(answer) == (answer, {Flag.DOUBTFUL_ANSWER})


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ("Übersetzung: fertig", "Translation: done"),
        ("Die Übersetzung fehlt, sie kommt bald", "The translation is missing: it comes soon"),
        ("„Ja“", '"Yes"'),
        ("»Das ist gut.«", '"That is good."'),
        ("‚Weiter‘", "'Next'"),
        ("Name:", "Name:"),
        ("Sicher!", "Sure!"),
        ("Erst a, dann b", '"a" and then "b"'),
        ("Achtung, heiß", "Warning: hot"),
        ("Es ist aus. (Siehe oben.)", "It is off. (See above.)"),
        ("Nimm die EMA", "Take the EMA (agency)"),
        ("Der Tag <think> und [REASON]", "The tag <think> and [REASON]"),
        ("Analyse läuft", "analysis is running"),
    ],
)
def test_a_translation_that_looks_like_chatter_stays(source, answer):
    assert read(f" {answer}\n", source) == (answer, set())


@given(st.lists(st.sampled_from([*'ab :".()\n\r\x0b\u2028`*', "Note", "English", "</think>"])))
def test_any_answer_gives_one_line_and_no_change_goes_unflagged(parts):
    text, flags = read("".join(parts))
    assert len(text.splitlines()) <= 1
    assert flags or text == "".join(parts).rpartition("</think>")[2].strip()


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


def test_bad_answers_shift_nothing_and_are_flagged(server, context):
    chunks = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "fourth"}]
    server.answer = in_turn("", None, "Here is the translation:\nthird", chunks)
    found = system_at(server).decode([Segment(line) for line in ["", *LINES, LINES[2]]])
    assert [line.text for line in found] == ["", "", "", "third", "fourth", *LINES[4:], "third"]
    flags = [set(), {Flag.EMPTY}, {Flag.EMPTY}, {Flag.DOUBTFUL_ANSWER}, set()]
    assert [line.flags for line in found[:5]] == flags


def test_context_is_shown_and_not_translated(server, context):
    (found,) = system_at(server).decode([Segment(LINES[0], context=("a hint",))])
    assert found.text == LINES[0]
    assert "a hint" in server.requests[0]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("failure", "said", "requests"),
    [
        ((400, {"message": "Your credit balance is too low"}), "too low. Add credit", 1),
        ((429, {"message": "Over quota", "code": "insufficient_quota"}), "quota. Add credit", 1),
        ((400, {"message": "It was filtered"}), r"'line 3'.* filtered.*max_refused", 1),
        ((200, {"message": "Upstream is down", "code": 502}), "Upstream is down", 9),
        ((200, "No such thing"), "No such thing", 1),
        (ended("abort", "line"), "broke off.*abort", 3),
        (ended("content_filter", None), "broke off.*content_filter", 3),
        ({"message": {"refusal": "I will not"}}, "I will not", 3),
        (b"<html>Log in", "Log in", 3),
    ],
)
def test_a_failed_answer_stops_the_step_and_is_not_stored(server, context, failure, said, requests):
    server.answer = lambda _, line: failure if line == LINES[3] else line
    with pytest.raises(StepError, match=said):
        system_at(server).translate(LINES[:4])
    assert len(server.requests) == 3 + requests
    server.answer, server.requests[:] = word_for_word, []
    assert system_at(server).translate(LINES[:4]) == LINES[:4]
    assert len(server.requests) == 1


def test_refused_lines_stay_blank_only_if_they_are_allowed(server, context):
    server.answer = lambda _, line: 400 if line in LINES[:2] else line
    with pytest.raises(StepError, match="2 prompts"):
        system_at(server, max_refused=1).translate(LINES)
    found = system_at(server, max_refused=2).decode([Segment(line) for line in LINES[1:3]])
    assert found == [Translation("", frozenset({Flag.EMPTY})), Translation(LINES[2])]


def test_only_plainly_whole_answers_of_format_1_are_used(server, context, tmp_path):
    stored = {"Es geht.": "It works.", "Es geht gut.": "It wo", "Ja. Gut.": "Yes.", "Nein.": ""}
    system = system_at(server)
    lines = [
        json.dumps([digest_of([prompt.messages(), prompt.text()])[:32], answer, 10, False, 0.1])
        for prompt, answer in zip(map(system.prompter.prompt, stored), stored.values(), strict=True)
    ]
    path = tmp_path / "answers" / f"{digest_of([1, system.model.identity()])[:32]}.jsonl"
    path.write_text(content := "\n".join(lines) + "\n")
    server.answer = lambda _, line: line
    assert system.translate(list(stored)) == ["It works.", *list(stored)[1:]]
    assert (path.read_text(), context.warnings[0][:9]) == (content, "3 answers")


def test_a_model_that_thinks_is_given_room(server, context):
    def answer(_, line):
        return line if server.requests[-1]["max_tokens"] > 1000 else ended("length", "<think>Hm")

    server.answer = answer
    assert system_at(server).translate(LINES) == LINES
    assert len(server.requests) == len(LINES) + 1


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
    through_a_proxy = {"message": "It does not support temperature=0.", "param": None}
    server.answer = in_turn((400, {"param": "max_tokens"}), (400, through_a_proxy))
    assert system_at(server).translate(LINES) == LINES
    assert server.requests[-1].keys() == {"model", "messages"}
    assert "samples" in context.warnings[0]


def test_a_refusal_that_quotes_the_sentence_leaves_the_temperature(server, context):
    server.answer = lambda _, line: (400, {"message": line}) if line == "temperature" else line
    assert system_at(server, max_refused=1).translate(["temperature", "a"]) == ["", "a"]
    assert server.requests[-1]["temperature"] == 0


@pytest.mark.parametrize(
    ("status", "said"), [(401, "DAMT_BENCH_API_KEY"), (400, "HTTP 400: No"), (307, "HTTP 307")]
)
def test_a_failure_names_its_cure_and_never_the_key(server, context, monkeypatch, status, said):
    monkeypatch.setenv("DAMT_BENCH_API_KEY", "made-up-for-this-test")
    server.answer = lambda *_: status
    with pytest.raises(StepError, match=said) as failure:
        system_at(server).translate(LINES[:2])
    assert "made-up" not in str(failure.value)
    assert {sent["Authorization"] for sent in server.headers} == {"Bearer made-up-for-this-test"}
    assert len(server.requests) <= 2


@pytest.fixture
def openais_variables(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"):
        monkeypatch.setenv(f"OPENAI_{name}", f"{name}: made-up")
    for name in ("OPENAI_BASE_URL", "DAMT_BENCH_API_KEY"):
        monkeypatch.delenv(name, raising=False)


def test_openais_variables_reach_only_its_base_url(server, context, monkeypatch, openais_variables):
    system_at(server).translate(LINES[:1])
    monkeypatch.setenv("OPENAI_BASE_URL", server.address.replace("/v1", "/other/v1"))
    system_at(server).translate(LINES[1:2])
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.address}/")
    system_at(server).translate(LINES[2:3])
    assert [str(headers).count("made-up") for headers in server.headers] == [0, 0, 3]


@pytest.mark.parametrize(
    ("address", "count"),
    [
        ("https://api.openai.com/v1", 3),
        ("https://eu.api.openai.com/v1", 3),
        ("http://api.openai.com/v1", 0),
        ("https://api.openai.com.example/v1", 0),
        ("https://mine.openai.azure.com/openai/v1", 0),
    ],
)
def test_which_addresses_are_openais(openais_variables, address, count):
    assert len(headers_for(address)) == count


def test_an_address_of_azures_shape_is_taken_as_it_is_shown(server, context, monkeypatch):
    monkeypatch.setenv("DAMT_BENCH_API_KEY", "made-up")
    path = "/openai/deployments/mine/chat/completions?api-version=2024-10-21"
    system = system_at(server, endpoint=server.address.removesuffix("/v1") + path)
    assert system.translate(LINES[:1]) == LINES[:1]
    assert (server.paths, server.headers[0]["api-key"]) == ({path}, "made-up")
    assert system.model.model == "mine"
    bare = PromptingSettings(endpoint="https://mine.openai.azure.com/")
    assert bare.endpoint == "https://mine.openai.azure.com/openai/v1"


def test_a_model_must_be_named_where_there_is_a_choice(server):
    server.models = ["large", "small"]
    with pytest.raises(InputError, match=r"prompting\.model=NAME: large, small"):
        system_at(server)


@pytest.mark.parametrize(
    "address", ["localhost:80", "http://me:pw@localhost/v1", "http://localhost?api-version=1&k=1"]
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
        return value_of(workspace.system(method)).system.prompter.prompt(line)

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
