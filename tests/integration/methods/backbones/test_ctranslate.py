import subprocess
import sys
from functools import partial

import pytest
import torch
from backbone_checks import FORWARD, dev_lines, value_of, workspace_on
from extras import import_extra
from tiny_models import tiny

from damt_bench.base.context import StepContext, running
from damt_bench.base.errors import InputError
from damt_bench.base.segments import Segment
from damt_bench.methods.engines.neural.decoding.generation import search_lines
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.training.low_rank import LowRank
from damt_bench.methods.systems.converted_system import ConvertedSystem
from damt_bench.methods.systems.neural_system import NeuralSystem

GREEDY = DecodingSettings(length_ratio=0.7, length_slack=2, least_ratio=0.0, precision="fp32")


@pytest.fixture
def opened(tmp_path_factory):
    return lambda name: value_of(workspace_on(f"hf:{tiny(name, tmp_path_factory)}").base())


def by_torch(backbone, decoding, **more):
    scorer = partial(backbone.scorer, FORWARD)
    return search_lines(backbone, FORWARD, dev_lines()[0], decoding, make_scorer=scorer, **more)


def by_ctranslate(backbone, decoding, **more):
    assert backbone.faster_search(FORWARD, decoding, False)
    return backbone.generate(FORWARD, dev_lines()[0], decoding, **more)


def by_export(folder, decoding):
    return ConvertedSystem(folder, FORWARD, decoding).decode(list(map(Segment, dev_lines()[0])))


@torch.no_grad()
def favour_ending(backbone, by):
    backbone.models[0].final_logits_bias[0, backbone.scorer(FORWARD).end] += by
    return backbone


@pytest.mark.parametrize(
    "name", ["marian", "marian-separate", "mbart", "mbart50", "nllb", "t5-untied"]
)
def test_greedy_output_is_torchs_and_the_export_gives_it_too(name, opened, tmp_path):
    backbone = opened(name)
    backbone.add_characters("Ä")
    expected = by_torch(backbone, GREEDY)
    assert by_ctranslate(backbone, GREEDY) == expected
    backbone.export("ctranslate2", FORWARD, GREEDY, tmp_path)
    assert by_export(tmp_path, GREEDY) == expected.translations


def test_a_system_in_int8_is_exported_in_int8(opened, tmp_path):
    backbone, int8 = opened("t5-untied"), GREEDY.model_copy(update={"precision": "int8"})
    assert NeuralSystem(backbone, FORWARD, int8).formats() == ("ctranslate2", "damt-bench")
    backbone.export("ctranslate2", FORWARD, int8, tmp_path)
    engine = import_extra("ctranslate2").Translator(str(tmp_path))
    assert engine.compute_type.startswith("int8")
    assert by_export(tmp_path, int8) == by_ctranslate(backbone, int8).translations


def test_a_search_that_has_no_int8_says_so(opened, tmp_path):
    backbone, int8 = opened("t5"), GREEDY.model_copy(update={"precision": "int8"})
    with running(context := StepContext(tmp_path)):
        assert by_torch(backbone, int8) == by_torch(backbone, GREEDY)
    assert "not in int8" in context.warnings[0]


@pytest.mark.parametrize("name", ["marian", "mbart50"])
def test_each_sentence_has_its_own_least_length(name, opened):
    backbone = favour_ending(opened(name), 100)
    decoding = GREEDY.model_copy(update={"least_ratio": 0.5})
    expected = by_torch(backbone, decoding)
    assert expected.tokens > len(expected.lines)
    assert by_ctranslate(backbone, decoding).lines == expected.lines


@pytest.mark.parametrize("name", ["t5", "mbart50"])
def test_the_same_loops_are_abandoned(name, opened):
    backbone, decoding = opened(name), DecodingSettings(precision="fp32")
    expected = by_torch(backbone, decoding, abandon_loops=True)
    assert "" in expected.lines
    assert by_ctranslate(backbone, decoding, abandon_loops=True) == expected


@torch.no_grad()
def test_it_follows_changes_to_the_weights_and_lora(opened):
    backbone = opened("marian")
    outputs = [by_ctranslate(backbone, GREEDY)]
    backbone.state_dict()["models.0.model.decoder.layers.0.fc1.weight"].neg_()
    outputs.append(by_ctranslate(backbone, GREEDY))
    assert outputs[0] != outputs[1] == by_torch(backbone, GREEDY)
    LowRank(2, 4, embeddings=True).before(backbone)
    for factor in filter(lambda weight: weight.requires_grad, backbone.parameters()):
        factor.normal_(std=0.3)
    assert outputs[1] != by_ctranslate(backbone.train(), GREEDY) == by_torch(backbone, GREEDY)


@pytest.mark.parametrize("search", [{"temperature": 1.0}, {"beam": 2, "stop": "bound"}])
def test_a_search_that_it_cannot_follow_stays_in_torch(search, opened, tmp_path):
    backbone, decoding = opened("t5"), DecodingSettings(**search)
    assert backbone.faster_search(FORWARD, decoding, False) is None
    with pytest.raises(InputError, match="--format transformers"):
        backbone.export("ctranslate2", FORWARD, decoding, tmp_path)


def test_an_export_translates_as_scored_and_opens_in_ctranslate2(
    cli, translate, tmp_path, tmp_path_factory
):
    run, export, model = tmp_path / "run", tmp_path / "export", tiny("marian", tmp_path_factory)
    flags = ("--suite", "fixture", "--preset", "smoke", "--jobs", 0, "--domains", "none:clinic")
    flags += ("--backbone", f"hf:{model}", "--set", "decoding.length_ratio=0.2", "--out", run)
    flags += ("--set", "validation.length_ratio=0.2")
    assert cli("run", *flags, "--methods", "copy", "--set", "decoding.beam=2").code == 0
    assert "out-parallel" not in (run / "results.csv").read_text()
    chosen = ("--method", "copy", "--allow-collapsed", "--format", "ctranslate2")
    assert cli("export", run, *chosen, "--to", export).code == 0
    (outputs,) = (run / "outputs").glob("*/*")
    translated = translate((outputs / "source.txt").read_text(), export)
    assert translated.out == (outputs / "copy.1.txt").read_text()
    program = "import sys, damt_bench; damt_bench.load_system(sys.argv[1]).translate('a')"
    program += "; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program, export], check=True)

    tokenizer = import_extra("transformers").AutoTokenizer.from_pretrained(export)
    pieces = tokenizer.convert_ids_to_tokens(tokenizer.encode(dev_lines()[0][0]))
    translator = import_extra("ctranslate2").Translator(str(export))
    (found,) = translator.translate_batch([pieces], max_decoding_length=5)
    assert found.hypotheses[0]
    assert "<pad>" not in found.hypotheses[0]
