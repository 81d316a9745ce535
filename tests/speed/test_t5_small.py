"""The real t5-small on EMEA, English to German, beside plain transformers, on one thread.

The two sides take turns, and are timed in processor time. The first run downloads 240 MB.
"""

import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest
import sacrebleu
import torch
from backbone_checks import value_of, workspace_on
from benchmark_sizes import IS_TINY, sized
from extras import import_extra
from tiny_models import tiny

from damt_bench.base.context import StepContext, running
from damt_bench.base.corpus import Parallel, Text
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.generation import search_lines
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.training.low_rank import LowRank
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.engines.neural.training.trainer import Trainer
from damt_bench.methods.steps.training_steps import add_characters
from damt_bench.methods.systems.converted_system import ConvertedSystem
from damt_bench.planning.presets import resolve_settings
from damt_bench.testing import fixture_task

ROUTE = Route("en", "de")
PREFIX = "translate English to German: "
SPELLED = "en=English,de=German"
UPDATES, BATCH_LINES = sized(9, 2), 16


@pytest.fixture
def name(tmp_path_factory):
    return tiny("t5", tmp_path_factory) if IS_TINY else "google-t5/t5-small"


@pytest.fixture
def emea(shared, tmp_path):
    def side(split, language):
        lines = read_lines(shared / "opus-samples" / "EMEA" / f"EMEA.de-en.{split}.{language}")
        if IS_TINY:
            lines = [line[:20] for line in list(lines)[:4]]
        return Text.write(lines, language, tmp_path)

    return lambda split: Parallel(side(split, "en"), side(split, "de"))


@pytest.fixture
def theirs(name):
    hf, threads = import_extra("transformers"), torch.get_num_threads()
    torch.set_num_threads(1)
    yield hf.AutoTokenizer.from_pretrained(name), hf.AutoModelForSeq2SeqLM.from_pretrained(name)
    torch.set_num_threads(threads)


@pytest.fixture
def ours(name):
    data = replace(fixture_task(), pair=Pair("en", "de"))
    return value_of(workspace_on(f"hf:{name},{SPELLED}", data=data).base())


@contextmanager
def timed(times):
    started = time.process_time()
    yield
    times.append(time.process_time() - started)


@pytest.mark.parametrize("method", ["finetune", "lora"])
def test_training(benchmark, method, name, emea, ours, theirs, tmp_path):
    """Both get the same batches, sorted by length. Neither's first update counts."""
    (tokenizer, model), backbone, pairs = theirs, ours, emea("train")
    brief = {"training": {"updates": UPDATES, "epochs": 1000, "precision": "fp32"}}
    settings = resolve_settings("quick", {"backbone": f"hf:{name},{SPELLED}"}, brief).adaptation
    optimiser, batches = torch.optim.AdamW(model.train().parameters(), 7e-4), []
    plain, ticks = [], [time.process_time()]

    class Shown(Translate):
        def loss(self, backbone, batch, smoothing):
            batches.append(batch)
            return super().loss(backbone, batch, smoothing)

    def plain_update(*_):
        reader, writer = backbone.tokenisers(ROUTE)
        with timed(plain):
            sources = [PREFIX + line for line in reader.decode(batches[-1].source)]
            targets = writer.decode(batches[-1].target)
            given = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
            given["labels"][given["labels"] == tokenizer.pad_token_id] = -100
            model(**given).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
        ticks.append(time.process_time())

    with running(StepContext(tmp_path, threads=1, progress=plain_update)):
        add_characters(backbone, [pairs])
        if method == "lora":
            LowRank(16, 32, embeddings=True).before(backbone)
        backbone.freeze_embeddings(settings.learning_rate)
        benchmark.pedantic(Trainer(backbone, [Shown(pairs)], settings).train)
    their_time = sum(plain[1:])
    our_time, tokens = ticks[-1] - ticks[1] - their_time, sum(b.target_tokens for b in batches[1:])
    benchmark.extra_info.update(ratio=their_time / our_time, tokens_a_second=tokens / our_time)
    print(f"\n{method}: {benchmark.extra_info}")
    assert IS_TINY or our_time < their_time


@pytest.mark.parametrize(("beam", "count"), [(1, 96), (4, 48)])
def test_generation(benchmark, beam, count, emea, ours, theirs, tmp_path):
    (tokenizer, model), backbone = theirs, ours
    lines = sorted(list(emea("test").source)[:count], key=len)
    decoding = DecodingSettings(
        beam=beam,
        length_ratio=2,
        stop="count",
        least_ratio=0.0,
        batch_tokens=2048,
        precision="fp32",
    )
    converting, own, plain, expected = [], [], [], []
    with running(StepContext(tmp_path, threads=1)):
        with timed(converting):
            backbone.generate(ROUTE, ["A"], decoding)
        with timed(own):
            found = benchmark.pedantic(backbone.generate, (ROUTE, lines, decoding)).lines
    for first in range(0, len(lines), BATCH_LINES):
        with timed(plain):
            batch = [PREFIX + line for line in lines[first : first + BATCH_LINES]]
            given = tokenizer(batch, padding=True, return_tensors="pt")
            search = {"num_beams": beam, "early_stopping": True} if beam > 1 else {}
            made = model.generate(**given, **search, max_new_tokens=2 * given.input_ids.shape[1])
            expected += tokenizer.batch_decode(made, skip_special_tokens=True)
    same = sum(line == other.strip() for line, other in zip(found, expected, strict=True))
    benchmark.extra_info.update(ratio=sum(plain) / own[0], converting=converting[0], same=same)
    print(f"\nbeam {beam}, {count} lines in {own[0]:.1f} s: {benchmark.extra_info}")
    assert IS_TINY or same >= 0.9 * count


def test_precisions_and_a_shortlist(emea, ours, tmp_path):
    """Beam 4 on the test set. The shortlist has the training targets' and the source's pieces.

    Runs do not offer that shortlist, because it would give `unadapted` knowledge of the domain.
    """
    backbone, test = ours, list(emea("test"))
    lines, references = map(list, zip(*test, strict=True))
    search = {"beam": 4, "stop": "count", "length_ratio": 2, "batch_tokens": 2048}
    fp32, int8, bf16 = (DecodingSettings(**search, precision=p) for p in ("fp32", "int8", "bf16"))
    backbone.export("ctranslate2", ROUTE, int8, tmp_path)
    shortlisted = ConvertedSystem(tmp_path, ROUTE, int8)
    pieces, writer = shortlisted._model.writes, backbone.tokenisers(ROUTE)[1]
    seen = [pieces[n] for n in set(writer.encode(list(emea("train").target)).tokens)]
    rules = ["\t" + " ".join(seen), *(f"{piece}\t{piece}" for piece in pieces)]
    (tmp_path / "vmap.txt").write_text("\n".join(rules) + "\n")
    engine = import_extra("ctranslate2").Translator(str(tmp_path), intra_threads=1)
    with_map = partial(engine.translate_batch, use_vmap=True)
    shortlisted._model._engine = SimpleNamespace(translate_batch=with_map)
    in_torch = partial(search_lines, make_scorer=partial(backbone.scorer, ROUTE))
    ways = {
        "CTranslate2 fp32": lambda lines: backbone.generate(ROUTE, lines, fp32).lines,
        "CTranslate2 int8": lambda lines: backbone.generate(ROUTE, lines, int8).lines,
        "CTranslate2 int8, shortlist": shortlisted.translate,
        "torch bf16": lambda lines: in_torch(backbone, ROUTE, lines, bf16).lines,
    }
    times, scores = [], []
    with running(StepContext(tmp_path, threads=1)):
        for name, translate in ways.items():
            translate(lines[:1])
            with timed(times):
                outputs = translate(lines)
            scores.append(sacrebleu.corpus_bleu(outputs, [references]).score)
            print(
                f"\n{name}: {len(lines) / times[-1]:.1f} lines a second, "
                f"{times[0] / times[-1]:.2f} times as fast, {scores[-1]:.2f} BLEU"
            )
    assert scores[1] > scores[0] - 1
