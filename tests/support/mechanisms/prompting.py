"""The prompting methods, by what a server that translates word for word is sent."""

from chat_server import word_for_word

from damt_bench.methods.engines.chat.prompter import Prompter
from damt_bench.methods.engines.chat.prompts import Prompt
from damt_bench.methods.engines.retrieval.bm25 import Bm25
from mechanisms.built import NOUNS
from mechanisms.registry import mechanism, replaced

NO_EXAMPLES = replaced(Prompter, "_chosen", lambda *_: [])


def requests(built):
    """For each test sentence, the examples that it was sent with, and the question itself."""
    sources, sent = list(built.data.in_test.pairs.source), {}
    assert built.outputs == [word_for_word("German", source) for source in sources]
    for request in built.requests:
        *shown, asked = (turn["content"] for turn in request["messages"])
        examples = zip((turn.rpartition(": ")[2] for turn in shown[::2]), shown[1::2], strict=True)
        sent[asked.rpartition(": ")[2]] = list(examples), asked
    # A prompt that another method has sent is answered from the store.
    assert sent
    return {source: sent[source] for source in sources if source in sent}


def likeness(built):
    """The share of a sentence's words that its examples have, on average."""
    shares = [
        len(words & {word for example, _ in examples for word in example.split()}) / len(words)
        for source, (examples, _) in requests(built).items()
        if (words := set(source.split()))
    ]
    return sum(shares) / len(shares)


def shows_three_of(built, pairs):
    for examples, _ in requests(built).values():
        assert len(examples) == 3
        assert set(examples) <= pairs


def without_a_task(prompt):
    return [{"role": "user", "content": f"German: {prompt.sentence}"}]


@mechanism("prompt", off=replaced(Prompt, "messages", without_a_task), is_prompted=True)
def asks_for_a_translation_and_shows_nothing(built):
    for examples, asked in requests(built).values():
        assert (examples, "from German into English" in asked) == ([], True)


@mechanism("prompt-random", off=NO_EXAMPLES, is_prompted=True)
def shows_any_pairs(built):
    shows_three_of(built, set(built.data.in_parallel))
    assert likeness(built) < 0.5


UNRANKED = replaced(Bm25, "nearest", lambda _, sentence, count: list(range(count)))


@mechanism("prompt-fuzzy", off=UNRANKED, is_prompted=True)
def shows_the_nearest_pairs(built):
    shows_three_of(built, set(built.data.in_parallel))
    assert likeness(built) > 0.65


@mechanism("prompt-back", off=NO_EXAMPLES, is_prompted=True)
def shows_its_own_back_translations(built):
    shows_three_of(
        built, {(word_for_word("English", line), line) for line in built.data.in_mono_target}
    )
    assert likeness(built) > 0.5


@mechanism("prompt-terms", off=replaced(Prompt, "_terms", lambda _: ""), is_prompted=True)
def gives_the_terms_of_each_sentence(built):
    for source, (_, asked) in requests(built).items():
        for word in NOUNS["new"]:
            assert (f'"{word.en}"' in asked) == (word.de in source.split())
