"""Run folders from made-up outputs: references with a chosen share of their words spoiled."""

import random

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.cost import Cost
from damt_bench.datasets.task_data import HeldOut, TaskData
from damt_bench.datasets.text.languages import Pair
from damt_bench.results.record import SystemRecord
from damt_bench.results.run_writer import RunWriter

TERMS = {
    "suite": "made-up",
    "preset": "smoke",
    "backbone": "transformer",
    "start": "base",
    "pretraining": "denoising",
}
COMMON = [first + second for first in "bdfgklmn" for second in ("ar", "el", "in", "os", "um")]
IN_ONLY = ["dose", "fever", "tablet", "vein"]
MONO = ("out-parallel", "in-mono-target", "in-dev")


def sentences(count, seed, vocabulary=(*COMMON, *IN_ONLY)):
    chance = random.Random(seed)
    return [
        " ".join([*chance.choices(vocabulary, k=chance.randint(5, 12)), str(chance.randint(1, 99))])
        for _ in range(count)
    ]


def spoiled(lines, share, seed=0):
    chance = random.Random(seed)
    return [
        " ".join(
            chance.choice(COMMON) if chance.random() < share else word for word in line.split()
        )
        for line in lines
    ]


def make_task(folder, pair="de-en", out_domain="news", in_domain="medical", test=None, groups=None):
    def parallel(lines):
        foreign = [" ".join(w if w.isdigit() else f"z{w}" for w in line.split()) for line in lines]
        return Parallel(Text.write(foreign, "de", folder), Text.write(lines, "en", folder))

    test = test or sentences(60, "test")
    out, none = parallel(sentences(80, "out", COMMON)), parallel([])
    in_domain_pairs = parallel([*sentences(40, "in"), *spoiled(test[:20], 0.2)])
    return TaskData(
        pair=Pair.parse(pair),
        out_domain=out_domain,
        in_domain=in_domain,
        out_parallel=out,
        out_mono_source=out.source,
        out_mono_target=out.target,
        in_mono_source=in_domain_pairs.source,
        in_mono_target=in_domain_pairs.target,
        in_parallel=in_domain_pairs,
        in_parallel_all=in_domain_pairs,
        extra_mono_source=none.source,
        extra_mono_target=none.target,
        selection_pool=none,
        in_dev=HeldOut(parallel(sentences(len(test), "dev"))),
        in_test=HeldOut(parallel(test), groups),
        out_dev=HeldOut(none),
        out_test=HeldOut(parallel(sentences(20, "out-test", COMMON))),
        split="Held-out sets were drawn at random.",
        audit={
            "dropped": {in_domain: {"duplicate": 17}},
            "leaks": {"in-mono-target": {"exact": 3, "folded": 5}},
            "mono_overlap": 2,
        },
    )


def make_record(task, label, share=0.3, seed=1, seconds=10.0, **fields):
    splits = {"test": task.in_test, "dev": task.in_dev, "out-test": task.out_test}
    outputs = {
        split: spoiled(part.pairs.target, share, f"{share} {seed} {split}")
        for split, part in splits.items()
    }
    reads = fields.get("reads", {"source": (), "unadapted": ("out-parallel",)}.get(label, MONO))
    defaults = {
        "test_domain": task.test_domain,
        "method": label,
        "role": {"source": "floor", "unadapted": "unadapted"}.get(label, ""),
        "reads": reads,
        "in_pairs_from": [name for name in reads if name.startswith("in-parallel")],
        "key": f"{label} {share} {seed}",
        "backbone": "transformer",
        "start": "base",
        "training": Cost(seconds, seconds, "cpu", 100),
        "outputs": {} if fields.get("status") == "failed" else outputs,
    }
    return SystemRecord(
        pair=str(task.pair),
        out_domain=task.out_domain,
        in_domain=task.in_domain,
        label=label,
        seed=seed,
        **{**defaults, **fields},
    )


def make_run(path, tasks, records=(), settings=None, **terms):
    folder = RunWriter.start(path, settings or {"seeds": [1]}, {**TERMS, **terms})
    for task in tasks:
        folder.add_task(task)
    for record in records:
        folder.add_system(record)
    return folder


def system(task, label, dev, test, seconds=1, **fields):
    """With these shares of the references' words spoiled, or with the lines of `test`."""
    outputs = {
        "dev": spoiled(task.in_dev.pairs.target, dev),
        "test": spoiled(task.in_test.pairs.target, test) if isinstance(test, float) else test,
    }
    return make_record(task, label, outputs=outputs, seconds=seconds, **fields)
