"""Text processing of version 2: from a sentence to the decoder's tokens, and back."""

from dataclasses import dataclass

from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.writing import writing_of
from damt_bench.methods.engines.phrase.text.segmenting import TokenKind
from damt_bench.methods.engines.phrase.text.tokenising import Spacing, join, parse, tokenise_source
from damt_bench.methods.engines.phrase.text.truecasing import Truecaser, recase


@dataclass(frozen=True)
class MarkedText:
    pair: Pair
    truecaser: Truecaser
    spacing: Spacing

    def prepare(self, sentence: str) -> str:
        return self.truecaser.apply(tokenise_source(sentence, self.pair.source))

    def finish(self, tokens: str, sentence: str) -> str:
        """Turn the decoder's translation of `sentence` into ordinary text."""
        parsed = list(map(parse, tokens.split()))
        has_capitals = writing_of(self.pair.target).spaced
        return join(recase(parsed, sentence) if has_capitals else parsed, self.spacing)

    def verbatim(self, token: str) -> str:
        """Return the token's text if it must come through unchanged, and otherwise nothing."""
        parsed = parse(token)
        return parsed.text if parsed.kind is TokenKind.VERBATIM else ""
