"""The `contrast` suite: the fixture's two languages, in domains that tell methods apart.

Each kind of noun can be got right by some methods and not by others: see `nouns`. Target text
has two registers. The in domain always has the formal one, which its text alone can teach.
Some sentences are long, some have near matches among the pairs, and the pool hides in-domain pairs
among untranslated ones.
"""

import functools
from dataclasses import replace
from itertools import islice, repeat

from damt_bench.base.files import digest_of
from damt_bench.datasets.preparation.domain import RawDomain
from damt_bench.datasets.readers.rows import Row
from damt_bench.datasets.suites.fixture import IN_DOMAIN, PAIR, FixtureSuite, Grammar, Noun, Word
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import fold

POOL = "archive"
# For each split, how many sentences it has of each topic.
_CONTENTS = {
    "market": {"test": {"market": 15}, "dev": {"market": 15}, "train": {"market": 1_000}},
    "harbour": {"test": {"harbour": 15}, "dev": {"harbour": 15}, "train": {"harbour": 1_000}},
    IN_DOMAIN: {
        "test": {IN_DOMAIN: 110, "general": 40},
        "dev": {IN_DOMAIN: 45, "general": 15},
        "train": {IN_DOMAIN: 600, "very long": 2},
        "mono.de": {IN_DOMAIN: 600},
        "mono.en": {IN_DOMAIN: 600},
    },
    POOL: {
        "test": {"harbour": 5},
        "dev": {"harbour": 5},
        "train": {"untranslated": 3_000, "hidden": 800},
    },
}
_SHARE_OF_LONG = 0.06
_FORMAL_OUTSIDE = 0.3
_REVISED, _REVISIONS = 8, 4
_CLAUSES = {"long": 3, "very long": 19}


class _Topics(Grammar):
    def __init__(self) -> None:
        super().__init__()
        self.conjunction = self.coin(1)
        verbs = {verb.en for own in self.nouns.values() for noun in own for verb in noun.verbs}
        plain = [*(word.en for word in (*self.articles, *self.prepositions)), *sorted(verbs)]
        self.formal = {word: self.coin(2).en for word in plain}
        shared, clinic, harbour = (self.nouns[name] for name in ("shared", IN_DOMAIN, "harbour"))
        # Of a domain's own nouns every third is the same in both languages, from the first.
        general, maritime = (
            [noun for number, noun in enumerate(own) if number % 3]
            for own in (self.nouns["market"], harbour)
        )
        common, ambiguous = shared[:4], shared[4:8]
        self.kinds = {
            "general": general,
            "same": clinic[0::3],
            "new": clinic[2::3],
            "rare": list(map(_translated_as, ambiguous, harbour[0::3])),
            "shifted": list(map(_translated_as, maritime[:4], maritime[4:])),
        }
        everywhere = [*common, *ambiguous * 3, *self.kinds["rare"]]
        own = [noun for kind in ("same", "new", "rare", "shifted") for noun in self.kinds[kind]]
        self.topics = {
            "market": everywhere + general * 2,
            "harbour": everywhere + maritime * 2,
            IN_DOMAIN: common + own,
            "general": general,
            "hidden": common + own + general,
        }

    def noun(self, domain: str, own_share: float) -> Noun:
        return self.pick(self.topics[domain])

    def line(self, topic: str) -> Row:
        if topic == "untranslated":
            source = self.sentence("harbour").source
            return Row(source, source)
        count = self.pick((2, 3, 4)) if self.draw() < _SHARE_OF_LONG else 1
        if topic in _CLAUSES:
            topic, count = IN_DOMAIN, _CLAUSES[topic]
        clauses = [self.sentence(topic) for _ in range(count)]
        words = f" {self.conjunction.en} ".join(clause.target for clause in clauses).split()
        if topic not in ("market", "harbour") or self.draw() < _FORMAL_OUTSIDE:
            words = [self.formal.get(word, word) for word in words]
        source = f" {self.conjunction.de} ".join(clause.source for clause in clauses)
        return Row(source, " ".join(words))

    def revisions(self) -> list[Row]:
        """Return long sentences that differ in one name, as a translation memory has them."""
        source, target = self.line("long").sides
        added = [(self.prepositions[0], name) for name in self.names[: _REVISIONS + 1]]
        return [
            Row(f"{source} {word.de} {name.de}", f"{target} {self.formal[word.en]} {name.en}")
            for word, name in added
        ]


def _translated_as(noun: Noun, other: Noun) -> Noun:
    return replace(noun, word=Word(noun.word.de, other.word.en))


def nouns() -> dict[str, list[Word]]:
    """Return the nouns of the in domain's test set, by what it takes to translate them.

    `general` is only out of domain, and so can be forgotten. `same` and `new` are only in the
    domain, and `same` can be copied. `rare` has in the domain the translation that it has one time
    in four outside. `shifted` has one that, outside, belongs to another noun.
    """
    return {kind: [noun.word for noun in found] for kind, found in _Topics().kinds.items()}


def formal_words() -> dict[str, str]:
    """Return the formal register's word for each target word that it replaces."""
    return _Topics().formal


@functools.cache
def _corpora() -> dict[str, dict[str, list[Row]]]:
    grammar, seen = _Topics(), set[bytes]()

    def is_new(row: Row) -> bool:
        sides = {fold(row.source), fold(row.target)}
        known = not seen.isdisjoint(sides)
        seen.update(sides)
        return not known

    def split(topics: dict[str, int]) -> list[Row]:
        drawn = (
            islice(filter(is_new, map(grammar.line, repeat(topic))), size)
            for topic, size in topics.items()
        )
        return sorted((row for rows in drawn for row in rows), key=lambda _: grammar.draw())

    corpora = {
        domain: {name: split(topics) for name, topics in splits.items()}
        for domain, splits in _CONTENTS.items()
    }
    own = corpora[IN_DOMAIN]
    for name in ["test"] * _REVISED + ["dev"] * (_REVISED // 2):
        held_out, *earlier = grammar.revisions()
        own[name].append(held_out)
        own["train"] += earlier
    own["train"].sort(key=lambda _: grammar.draw())
    return corpora


class ContrastSuite(FixtureSuite):
    def summary(self) -> str:
        return "The fixture's generated languages, in domains that tell methods apart"

    def listed_domains(self, pair: Pair) -> list[str]:
        return list(_CONTENTS)

    def raw_domain(self, pair: Pair, name: str) -> RawDomain:
        splits = _corpora()[name]
        mono = {
            ("mono", language): [(row.source, row.target)[side] for row in rows].copy
            for side, language in enumerate(PAIR.languages)
            if (rows := splits.get(f"mono.{language}"))
        }
        pairs = {split: splits[split].copy for split in ("train", "dev", "test")}
        terms = [Row(word.de, word.en) for word in nouns()["new"] if name == IN_DOMAIN]
        if terms:
            pairs["glossary"] = terms.copy
        return RawDomain(digest_of([splits, terms]), pairs, mono)
