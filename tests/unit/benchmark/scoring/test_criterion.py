import pytest
from made_up_runs import make_task, spoiled

from damt_bench.base.errors import InputError
from damt_bench.metrics.criterion import Judge
from damt_bench.metrics.dev_metric import MetricOnDev, dev_metric
from damt_bench.metrics.metric_registry import metric_named


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return make_task(tmp_path_factory.mktemp("text"))


@pytest.mark.parametrize("name", ["bleu", "chrf", "chrf1", "ter"])
def test_a_judge_scores_as_the_tables_do_and_prefers_better_outputs(task, name):
    dev, metric = task.in_dev.pairs, metric_named(name)
    judge = Judge(dev, dev_metric(name, task.glossary))
    good, poor = spoiled(dev.target, 0.1), spoiled(dev.target, 0.5)
    assert judge.score(good) > judge.score(poor)
    assert judge.score(good) == pytest.approx(MetricOnDev(metric, task.glossary).score(good, dev))
    assert metric.title in judge.title


def test_a_metric_that_cannot_choose_is_refused(task):
    with pytest.raises(InputError, match="Did you mean 'bleu'"):
        dev_metric("blue", task.glossary)
    dev = task.in_dev.pairs
    with pytest.raises(InputError, match="cannot score the dev pairs: it needs a glossary"):
        Judge(dev, dev_metric("terms", task.glossary)).score(dev.target)
