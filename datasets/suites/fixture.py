"""The `fixture` suite: two generated languages that only borrow the codes `de` and `en`.

"en" puts the verb before its object and the adjective before its noun; "de" does the reverse of
both. Names and numbers are shared. Each noun takes its own two verbs and two adjectives, which
all domains know, so a word of one domain can be recognised by its company.
"""

import functools
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TypeVar

from damt_bench.base.files import digest_of
from damt_bench.datasets.preparation.domain import RawDomain
from damt_bench.datasets.readers.rows import Row
from damt_bench.datasets.suites.suite import Suite
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import fold

PAIR = Pair("de", "en")
IN_DOMAIN = "clinic"
SIZES = {
    "market": {"test": 100, "dev": 50, "train": 1_500},
    "harbour": {"test": 100, "dev": 50, "train": 1_500},
    IN_DOMAIN: {"test": 200, "dev": 100, "train": 1_500, "extra.de": 750, "extra.en": 750},
}
_SEED = 7
_T = TypeVar("_T")


class Word(NamedTuple):
    de: str
    en: str


@dataclass(frozen=True)
class Noun:
    word: Word
    verbs: Sequence[Word]
    adjectives: Sequence[Word]


class Grammar:
    def __init__(self) -> None:
        # Of Python's generator, only `random()` is promised never to change.
        self.draw = random.Random(_SEED).random
        self.words: list[Word] = []
        self.articles = [self.coin(1) for _ in range(2)]
        self.prepositions = [self.coin(1) for _ in range(3)]
        self.names = [Word(*[self.spell("bdklmnrt", 2).title() + "n"] * 2) for _ in range(8)]
        self.numbers = [Word(str(number), str(number)) for number in range(2, 10)]
        verbs, adjectives = ([self.coin(2) for _ in range(13)] for _ in range(2))
        # No two nouns have the same verbs, or the same adjectives.
        company = (
            (
                [verbs[first], verbs[(first + gap) % 13]],
                [adjectives[(5 * first + gap) % 13], adjectives[(5 * first + 2 * gap) % 13]],
            )
            for gap in range(1, 7)
            for first in range(13)
        )
        own_words = {
            "shared": [self.coin(2) for _ in range(13)],
            IN_DOMAIN: [self.coin(3, kin) for kin in ("same", "cognate", "unrelated") * 6],
            "market": [self.coin(3, kin) for kin in ("same", "cognate", "unrelated") * 4],
            "harbour": [self.coin(3, kin) for kin in ("same", "cognate", "unrelated") * 4],
        }
        self.own_words = own_words
        self.nouns = {
            domain: [Noun(word, *next(company)) for word in words]
            for domain, words in own_words.items()
        }

    def pick(self, options: Sequence[_T]) -> _T:
        return options[int(self.draw() * len(options))]

    def spell(self, consonants: str, syllables: int) -> str:
        return "".join(self.pick(consonants) + self.pick("aeiou") for _ in range(syllables))

    def coin(self, syllables: int, kin: str = "unrelated") -> Word:
        while True:
            en = self.spell("bdlmnprst", syllables)
            spellings = {"same": en, "cognate": f"{en}k"}
            word = Word(spellings.get(kin) or self.spell("fgklmnrvz", syllables), en)
            if all(set(word).isdisjoint(other) for other in self.words):
                self.words.append(word)
                return word

    def noun(self, domain: str, own_share: float) -> Noun:
        return self.pick(self.nouns[domain if self.draw() < own_share else "shared"])

    def phrase(self, noun: Noun) -> Word:
        first = self.pick(self.numbers if self.draw() < 0.25 else self.articles)
        if self.draw() < 0.3:
            return Word(f"{first.de} {noun.word.de}", f"{first.en} {noun.word.en}")
        adjective = self.pick(noun.adjectives)
        return Word(
            f"{first.de} {noun.word.de} {adjective.de}", f"{first.en} {adjective.en} {noun.word.en}"
        )

    def sentence(self, domain: str) -> Row:
        named = self.draw() < 0.5
        subject = self.pick(self.names) if named else self.phrase(self.noun(domain, 0.5))
        noun = self.noun(domain, 0.9 if domain == IN_DOMAIN else 0.6)
        verb, thing = self.pick(noun.verbs), self.phrase(noun)
        de, en = [subject.de, thing.de, verb.de], [subject.en, verb.en, thing.en]
        if self.draw() < 0.4:
            preposition, name = self.pick(self.prepositions), self.pick(self.names)
            de += preposition.de, name.de
            en += preposition.en, name.en
        return Row(" ".join(de), " ".join(en))


def lexicon(pair: Pair = PAIR, domain: str | None = None) -> dict[str, str]:
    """Return the true translation of every word, or of the words that only one domain has."""
    grammar = Grammar()
    words = grammar.own_words[domain] if domain else grammar.words + grammar.names + grammar.numbers
    return {getattr(word, pair.source): getattr(word, pair.target) for word in words}


@functools.cache
def _corpora() -> dict[str, dict[str, list[Row]]]:
    """Generate every split of every domain. No sentence occurs twice, even with other numbers."""
    grammar = Grammar()
    seen: set[bytes] = set()

    def is_new(row: Row) -> bool:
        known = len(seen)
        seen.add(fold(row.target))
        return len(seen) > known

    corpora = {}
    for domain, sizes in SIZES.items():
        sentences = filter(is_new, iter(functools.partial(grammar.sentence, domain), None))
        rows = list(islice(sentences, sum(sizes.values())))
        # Short sentences run out first, so the splits are dealt in a new order.
        shuffled = iter(sorted(rows, key=lambda _: grammar.draw()))
        corpora[domain] = {split: list(islice(shuffled, size)) for split, size in sizes.items()}
    return corpora


class FixtureSuite(Suite):
    in_pairs = "half"

    def summary(self) -> str:
        return "Two generated languages for quick trials: not German, and not English"

    def listed_pairs(self) -> list[Pair]:
        return [PAIR]

    def listed_domains(self, pair: Pair) -> list[str]:
        return list(SIZES)

    def listed_tasks(self, pair: Pair) -> list[tuple[str, str]]:
        return [("market+harbour", IN_DOMAIN)]

    def raw_domain(self, pair: Pair, name: str) -> RawDomain:
        splits = _corpora()[name]
        extra = {
            ("extra", language): [row.sides[side] for row in splits[f"extra.{language}"]].copy
            for side, language in enumerate(PAIR.languages)
            if f"extra.{language}" in splits
        }
        pairs = {split: splits[split].copy for split in ("train", "dev", "test")}
        return RawDomain(digest_of(splits), pairs, extra)
