"""The settings that all phrase-based systems of a run share. Most defaults are Moses's."""

from pydantic import Field

from damt_bench.base.options import Options


class PhraseSettings(Options):
    max_sentence: int = Field(default=1000, ge=1, le=1000)
    """Pairs with more tokens than this on either side are not aligned."""
    max_phrase: int = Field(default=7, ge=1, le=8)
    order: int = Field(default=5, ge=1, le=9)
    """The order of the language models."""
    beam: int = Field(default=400, ge=1, le=100_000)
    """The most nodes in a stack before recombination: Moses's pop limit."""
    distortion_limit: int = Field(default=6, ge=0, le=50)
    table_limit: int = Field(default=20, ge=1)
    """The most options for each source phrase from each table."""
    rounds: int = Field(default=8, ge=0)
    """The rounds of tuning. With 0 the start weights stay."""
    n_best: int = Field(default=100, ge=2, le=1000)
