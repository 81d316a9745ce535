import numpy as np
import pytest
from ngram_twin import domain_lines

from damt_bench.base.errors import InputError
from damt_bench.methods.engines.ngram.estimation import estimate
from damt_bench.methods.engines.ngram.mixture import Mixture
from damt_bench.methods.engines.ngram.perplexity import perplexity
from damt_bench.methods.engines.ngram.vocabulary import Vocabulary

DEV = domain_lines("law", 150, seed=1) + domain_lines("it", 50, seed=1)


@pytest.fixture(scope="module")
def mixture():
    law, it = domain_lines("law", 400), domain_lines("it", 400)
    vocabulary = Vocabulary.of(law, it)
    return Mixture.fit([estimate(law, 3, vocabulary), estimate(it, 2, vocabulary)], iter(DEV))


def test_fitting_finds_the_share_of_each_domain_and_beats_a_grid(mixture):
    assert mixture.weights == pytest.approx([0.75, 0.25], abs=0.05)
    grid = [Mixture(mixture.models, np.array([w, 1 - w])) for w in np.linspace(0, 1, 41)]
    assert perplexity(mixture, DEV) <= min(perplexity(other, DEV) for other in grid)


def test_a_weight_of_one_gives_that_model(mixture):
    alone = Mixture(mixture.models, np.array([0.0, 1.0]))
    assert (alone.word_scores(DEV) == mixture.models[1].word_scores(DEV)).all()


def test_a_stored_mixture_scores_the_same(mixture, tmp_path):
    mixture.save(tmp_path)
    assert (Mixture.load(tmp_path).word_scores(DEV) == mixture.word_scores(DEV)).all()


def test_what_would_not_be_a_distribution_is_refused(mixture):
    with pytest.raises(ValueError, match="one vocabulary"):
        Mixture.fit([estimate(["a"]), estimate(["b"])], ["a"])
    with pytest.raises(ValueError, match="sum must be 1"):
        Mixture(mixture.models, np.array([0.5, 0.6]))
    with pytest.raises(InputError, match="dev line"):
        Mixture.fit(mixture.models, [])
