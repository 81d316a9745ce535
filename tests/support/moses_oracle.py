"""Moses's own files and outputs, from the shared folder."""

import gzip
from functools import cache

import numpy as np
from moses_format import read_phrase_table, read_reordering_table

from damt_bench.methods.engines.ngram.arpa import read_arpa
from damt_bench.methods.engines.phrase.decoding.candidates import Candidates
from damt_bench.methods.engines.phrase.decoding.decoder import decode
from damt_bench.methods.engines.phrase.decoding.log_linear_model import LogLinearModel
from damt_bench.methods.engines.phrase.phrase_settings import PhraseSettings
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel


def path(shared, name):
    return shared / "oracles" / "moses" / f"{name}.gz"


def lines(shared, *names):
    texts = (gzip.decompress(path(shared, name).read_bytes()).decode() for name in names)
    return [line for text in texts for line in text.split("\n")[:-1]]


def links(shared):
    return [
        [tuple(map(int, link.split("-"))) for link in line.split()]
        for line in lines(shared, "medical.alignment")
    ]


@cache
def model(shared):
    table = read_phrase_table(path(shared, "medical.phrase-table"))
    reordering = read_reordering_table(path(shared, "medical.reordering-table"))
    language = read_arpa(path(shared, "medical.arpa"))
    return LogLinearModel(TranslationModel({"medical": table}, [reordering]), {"medical": language})


def gains_over_moses(shared, sentences):
    """Our best score less Moses's, on its model. 0 where they differ only by its rounding."""
    moses = model(shared)
    candidates = Candidates.look_up(moses, lines(shared, "test.de")[:sentences])
    found = decode(candidates, moses.start_weights(), PhraseSettings())
    ours = np.array([each.scores[0] for each in found])
    best = lines(shared, "medical.best")[:sentences]
    theirs = np.array([float(line.split("|||")[-1]) for line in best])
    return np.where(np.isclose(ours, theirs, rtol=5e-6, atol=1e-3), 0, ours - theirs)
