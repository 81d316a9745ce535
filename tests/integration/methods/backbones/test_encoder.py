import json
import os
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
from backbone_checks import (
    FORWARD,
    check_scorer_agrees_with_predict,
    dev_batch,
    dev_lines,
    small_task,
    value_of,
    workspace_on,
)
from brief_systems import record_of
from extras import import_extra, skip_without_extra_for
from hypothesis import example, given
from hypothesis import strategies as st
from made_up_encoders import FOREIGN, LAYERS, as_copy, made_up_encoder
from stand_in_device import stand_in_device

from damt_bench.base.errors import InputError
from damt_bench.base.models.checkpoint import Checkpoint
from damt_bench.base.models.hardware import Threads
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.backbones import encoder_family
from damt_bench.methods.core.registry import all_methods, family_of
from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.methods.engines.neural.networks.encoder import (
    frozen_backbone,
    frozen_network,
    state_cache,
)
from damt_bench.methods.engines.neural.networks.encoder.bert_checkpoint import CheckpointPieces
from damt_bench.methods.engines.neural.networks.encoder.encoder_vocabulary import RESERVED
from damt_bench.methods.engines.neural.networks.encoder.int8_linear import has_int8
from damt_bench.methods.engines.neural.networks.transformer.attention import Layout
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings, TrainingSettings
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.training import optimiser
from damt_bench.planning.presets import resolve_settings
from damt_bench.testing import check_method

KINDS = ["xlm-roberta", "bert"]
REAL = [
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "FacebookAI/xlm-roberta-base",
    "google-bert/bert-base-multilingual-cased",
]
BRIEF = {
    "training": {"updates": 4, "batch_tokens": 64},
    "adaptation": {"generate_every": 1},
    "validation": {"length_ratio": 0.5},
    "decoding": {"length_ratio": 0.5},
    "criterion": {"data": "last"},
}
NEURAL = [
    name
    for name, method in all_methods().items()
    if method.__module__.startswith("damt_bench.")
    and method.__module__.split(".")[2] not in ("phrase_based", "prompting")
]
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {kind: made_up_encoder(tmp_path_factory.mktemp(kind), kind) for kind in KINDS}


@pytest.fixture
def folder(folders):
    return folders["xlm-roberta"]


def start_of(name, *layers):
    return value_of(workspace_on(f"encoder:{name}", *layers).pretrained())


@torch.no_grad()
def states_of_transformers(name, vocabulary, sentences):
    """Return each layer's states, for our tokens put back into the checkpoint's numbers."""
    folder = Checkpoint.named(str(name)).folder
    offered, model = CheckpointPieces.read(folder), import_extra("transformers").AutoModel
    theirs, rows = model.from_pretrained(folder).eval(), np.full(len(vocabulary), -1)
    rows[:3] = offered.controls
    rows[len(RESERVED) :] = [offered.rows[piece] for piece in vocabulary.pieces]
    padding = theirs.config.pad_token_id
    tokens = torch.from_numpy(Sentences(rows[sentences.tokens], sentences.offsets).padded(padding))
    shown = torch.from_numpy(sentences.padded(-1) >= 0)
    found = theirs(tokens, attention_mask=shown, output_hidden_states=True)
    return [states[shown] for states in found.hidden_states]


def without_bytes(vocabulary, lines):
    rows = [[t for t in tokens if t >= len(RESERVED)] for tokens in vocabulary.encode(lines)]
    return Sentences.of(rows).framed([vocabulary.start], [vocabulary.end])


@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_frozen_and_copied_layers_have_the_states_of_transformers(kind, folders):
    frozen, copied = start_of(folders[kind]), start_of(folders[kind], as_copy(folders[kind]))
    sentences = without_bytes(frozen.vocabulary, dev_lines()[0])
    expected = states_of_transformers(folders[kind], frozen.vocabulary, sentences)
    source, close = Layout(sentences, CPU), {"atol": 1e-4, "rtol": 0}
    torch.testing.assert_close(frozen.model.frozen.states(source), expected[1], **close)
    torch.testing.assert_close(copied.model.encode(source, FORWARD), expected[LAYERS], **close)


@pytest.mark.skipif(not has_int8(CPU), reason="It is for x86.")
def test_states_in_int8_are_near_the_exact_ones_also_after_saving(folder, tmp_path):
    exact = start_of(folder)
    save_value(start_of(folder, {"model": {"frozen_int8": True}}), tmp_path)
    source = Layout(without_bytes(exact.vocabulary, dev_lines()[0]), CPU)
    expected, found = (it.model.frozen.states(source) for it in (exact, load_value(tmp_path)))
    assert 0 < (found - expected).norm() < 0.05 * expected.norm()


@pytest.mark.skipif(not os.environ.get("DAMT_BENCH_REAL_MODELS"), reason="It downloads 2.3 GB.")
@pytest.mark.parametrize("name", REAL)
@torch.no_grad()
def test_real_checkpoints_have_the_pieces_and_states_of_transformers(name):
    settings = as_copy(name)
    settings["model"]["decoder_layers"] = 1
    backbone = start_of(name, settings, {"vocabulary": 200_000})
    lines = ["Die Dosis wird täglich erhöht, falls nötig.", "Tuberculosis of the lung", "Ja."]
    vocabulary, offered = backbone.vocabulary, CheckpointPieces.read(Checkpoint.named(name).folder)
    ours = [
        [offered.rows[vocabulary.pieces[token - len(RESERVED)]] for token in tokens]
        for tokens in vocabulary.encode(lines)
    ]
    theirs = import_extra("transformers").AutoTokenizer.from_pretrained(name)
    assert ours == theirs(lines, add_special_tokens=False)["input_ids"]
    sentences = without_bytes(vocabulary, lines)
    states = backbone.model.encode(Layout(sentences, CPU), FORWARD)
    expected = states_of_transformers(name, vocabulary, sentences)[-1]
    torch.testing.assert_close(states, expected, atol=1e-4, rtol=0)


@pytest.fixture(scope="module", params=KINDS)
def vocabulary(request, folders):
    return start_of(folders[request.param]).vocabulary


@given(st.text(st.characters(codec="utf-8", exclude_characters="\n") | st.sampled_from(" ▁ae,#")))
@example("  10⁶ µg\u00a0…  <s> [SEP] ##a <0x41> ▁ 中文 ﬁ\t ")
@example("a" * 350)
def test_any_text_comes_back_and_spells_no_control_token(vocabulary, line):
    encoded = vocabulary.encode([line])
    assert vocabulary.decode(encoded) == [line]
    assert not {vocabulary.start, vocabulary.end, vocabulary.mask, *vocabulary.tags} & {
        *encoded.tokens
    }


def test_the_vocabulary_has_the_size_asked_for_and_only_the_tasks_scripts(folder):
    whole, cut = (start_of(folder, {"vocabulary": size}).vocabulary for size in (2000, 320))
    assert not set(FOREIGN) & set(whole.pieces)
    assert 320 <= len(cut) < len(whole)
    lines = dev_lines()[0]
    assert cut.decode(cut.encode(lines)) == lines


def test_unadapted_reads_no_in_domain_text_unless_asked(folder):
    reads = workspace_on(f"encoder:{folder}").system("unadapted").reads
    assert reads <= {Resource.OUT_MONO, Resource.OUT_PARALLEL}
    asked = workspace_on(f"encoder:{folder}", {"pretraining": {"in_domain": True}})
    assert Resource.IN_MONO_TARGET in asked.pretrained().reads


def test_a_copys_decoder_is_its_encoder_but_for_the_attention_to_the_source(folder):
    backbone = start_of(folder, as_copy(folder))
    encoder, decoder = backbone.model.encoder.state_dict(), backbone.model.decoder.state_dict()
    assert all(torch.equal(weight, decoder[name]) for name, weight in encoder.items())
    assert all(".cross_" in name for name in decoder.keys() - encoder.keys())
    check_scorer_agrees_with_predict(backbone)


@pytest.mark.parametrize("is_copy", [False, True])
def test_without_pretraining_only_the_vocabulary_and_shape_remain(is_copy, folder):
    layers = [as_copy(folder)] if is_copy else []
    trained, fresh = (
        start_of(folder, *layers, *more) for more in ([], [{"pretraining": {"objective": "none"}}])
    )
    assert trained.vocabulary.pieces == fresh.vocabulary.pieces
    theirs, ours = ((b.model if is_copy else b.model.frozen).state_dict() for b in (trained, fresh))
    assert {n: w.shape for n, w in theirs.items()} == {n: w.shape for n, w in ours.items()}
    loaded = [name for name in theirs if "cross" not in name and name != "prior"]
    assert not any(torch.equal(theirs[name], ours[name]) for name in loaded if theirs[name].any())


@pytest.fixture(scope="module")
def workspace(folders, tmp_path_factory):
    data = small_task(tmp_path_factory.mktemp("task"))
    return workspace_on(f"encoder:{folders['xlm-roberta']}", BRIEF, data=data)


def test_search_scores_as_training_does(workspace):
    check_scorer_agrees_with_predict(value_of(workspace.base()))


@pytest.mark.parametrize("domain", ["in", "out"])
@pytest.mark.parametrize("kept", ["_POINTER_ONLY_SHARE", "_HIDDEN_SHARE"])
def test_each_guard_against_memorising_acts_in_training_alone(kept, domain, workspace, monkeypatch):
    (other,) = {"_POINTER_ONLY_SHARE", "_HIDDEN_SHARE"} - {kept}
    monkeypatch.setattr(frozen_network, other, 0)
    backbone = value_of(workspace.base())
    lines = backbone.vocabulary.encode(dev_lines()[0])
    batch = Batch(Route("de", "en", domain), lines, lines)
    searched = backbone.eval().predict(batch).logits
    trained = backbone.train().predict(batch).logits
    assert not torch.allclose(trained, searched)
    assert torch.equal(backbone.predict(batch).logits, trained)
    monkeypatch.setattr(frozen_network, kept, 0)
    assert torch.equal(backbone.eval().predict(batch).logits, searched)


@pytest.mark.parametrize("method", ["ibt+back", "dafe", "lora", "distil", "ewc"])
def test_methods_run_on_it_and_leave_the_frozen_layers_alone(method, workspace, tmp_path):
    system, start = value_of(workspace.system(method)), value_of(workspace.pretrained())
    lines = system.translate(dev_lines()[0])
    save_value(system, tmp_path)
    assert load_value(tmp_path).translate(dev_lines()[0]) == lines
    torch.testing.assert_close(
        system.backbone.model.frozen.state_dict(), start.model.frozen.state_dict(), atol=0, rtol=0
    )
    assert not torch.equal(system.backbone.model.output.weight, start.model.output.weight)


@pytest.mark.skipif(not os.environ.get("DAMT_BENCH_REAL_MODELS"), reason="It takes minutes.")
@pytest.mark.parametrize("name", NEURAL)
def test_every_neural_method_keeps_the_contract_on_it(name, folder):
    skip_without_extra_for(name)
    search = {"length_ratio": 1.0}
    settings = {"base": {"updates": 100}, "validation": search, "decoding": search}
    check_method(name, settings={"backbone": f"encoder:{folder}", **settings})


@pytest.mark.slow
def test_an_export_gives_the_scored_output_without_the_checkpoint(cli, translate, tmp_path):
    run, model = tmp_path / "run", tmp_path / "model"
    own = made_up_encoder(tmp_path / "checkpoint")
    asked = "--suite fixture --preset smoke --methods unadapted --jobs 0 --set base.updates=40"
    assert cli("run", *asked.split(), "--backbone", f"encoder:{own}", "--out", run).code == 0
    assert cli("export", run, "--method", "unadapted", "--to", model, "--allow-collapsed").code == 0
    source, scored = (
        next(run.glob(f"outputs/*/*/{name}")).read_text("utf-8")
        for name in ("source.txt", "unadapted.1.txt")
    )
    shutil.rmtree(run)
    shutil.rmtree(own)
    assert translate(source, model).out == scored


def test_a_copy_trains_all_its_weights(folder, tmp_path):
    workspace = workspace_on(f"encoder:{folder}", BRIEF, as_copy(folder), data=small_task(tmp_path))
    trained, start = value_of(workspace.system("ibt")).backbone, value_of(workspace.pretrained())
    pairs = zip(trained.parameters(), start.parameters(), strict=True)
    assert not any(torch.equal(after, before) for after, before in pairs)


def test_it_trains_and_translates_on_a_second_device(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("DAMT_BENCH_CACHE", str(tmp_path))
    step = workspace.system("ibt")
    value_of(workspace.pretrained())
    with stand_in_device() as operations:
        system, before = value_of(step), operations.count
        assert len(system.translate(dev_lines(2)[0])) == 2
        assert operations.count > before


def test_all_systems_share_one_file_of_frozen_weights(workspace, tmp_path):
    for method in ("unadapted", "ibt+back", "lora"):
        save_value(value_of(workspace.system(method)), tmp_path / method)
    files = list(tmp_path.rglob("frozen.safetensors"))
    assert len(files) == 3
    assert len({path.stat().st_ino for path in files}) == 1
    for path in tmp_path.rglob("weights.safetensors"):
        assert not any("frozen" in name for name in safetensors.torch.load_file(path))


def test_a_model_still_saves_when_the_folder_that_it_came_from_is_gone(workspace, tmp_path):
    save_value(value_of(workspace.base()), tmp_path / "first")
    backbone = load_value(tmp_path / "first")
    shutil.rmtree(tmp_path / "first")
    save_value(backbone, tmp_path / "second")
    again = load_value(tmp_path / "second")
    assert torch.equal(again.model.frozen.vectors, backbone.model.frozen.vectors)


def test_the_prior_follows_a_trainings_text_and_rules_out_no_piece(folder):
    backbone = start_of(folder)
    before, text = backbone.model.prior.detach().clone(), Sentences.of([[300, 300, 301]])
    backbone.expect_text([("en", text)])
    german, english = backbone.model.prior.detach()
    assert torch.equal(german, before[0])
    assert english.argmax() == 300
    assert english.isfinite().all()
    assert english.exp().sum() == pytest.approx(1)


@torch.no_grad()
def test_a_shortlist_scores_its_pieces_as_the_whole_vocabulary_does(workspace, monkeypatch):
    monkeypatch.setattr(frozen_backbone, "_LOSS_PIECES", 8)
    monkeypatch.setattr(frozen_backbone, "_PIECES_STEP", 8)
    backbone = value_of(workspace.base())
    batch = dev_batch(backbone)
    backbone.expect_text([("en", batch.target)])
    whole, short = backbone.predict(batch), backbone.predict_for_loss(batch)
    assert short.logits.shape[1] < whole.logits.shape[1]
    torch.testing.assert_close(*(p.logits.gather(1, p.labels[:, None]) for p in (whole, short)))


def test_back_translation_in_training_equals_plain_search_if_every_piece_is_listed(workspace):
    backbone, route = value_of(workspace.base()), Route("de", "en")
    decoding = DecodingSettings(length_ratio=0.5, precision="fp32")
    plain = backbone.generate(route, dev_lines()[0], decoding, abandon_loops=True).lines
    backbone.requires_grad_(False).expect_text([("en", dev_batch(backbone).target)])
    assert backbone.faster_search(route, decoding, abandon_loops=True)
    assert backbone.generate(route, dev_lines()[0], decoding, abandon_loops=True).lines == plain


def test_cached_states_are_the_encoders_and_do_not_depend_on_the_batch(folder, monkeypatch):
    monkeypatch.setattr(state_cache, "_CHUNK_TOKENS", 100)
    frozen = start_of(folder).model.frozen
    corpus = frozen.vocabulary.encode(dev_lines(12)[0])
    rows = [*corpus.take(np.array([7, 0, 11])), [300, 301], *corpus.take(np.array([7]))]
    source = Layout(Sentences.of(rows).framed([0], [1]), CPU)
    cached = state_cache.StateCache(frozen, [corpus]).states(source)
    torch.testing.assert_close(cached, frozen.states(source), atol=1e-5, rtol=0)
    alone = Layout(Sentences.of(rows[:1]).framed([0], [1]), CPU)
    first = state_cache.StateCache(frozen, [corpus]).states(alone)
    assert torch.equal(first, cached[: len(first)])


def test_a_training_runs_the_frozen_layers_once_on_each_sentence(folder, monkeypatch):
    backbone = start_of(folder)
    batch = dev_batch(backbone)
    backbone.expect_text([("de", batch.source)])
    first = backbone.predict(batch).logits
    monkeypatch.setattr(backbone.model.frozen, "states", None)
    backbone.to(CPU)  # As each check on dev does.
    assert torch.equal(backbone.predict(batch).logits, first)


def test_seeds_share_the_frozen_encoder(folder):
    workspaces = [workspace_on(f"encoder:{folder}") for _ in range(2)]
    workspaces[1].seed = 2
    first, second = (workspace.pretrained() for workspace in workspaces)
    assert first.key != second.key
    assert [step.key for step in first.parents] == [step.key for step in second.parents]


def _edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("file", "change", "reason"),
    [
        ("config.json", {"model_type": "gpt2"}, "model_type cannot be 'gpt2'"),
        ("config.json", {"hidden_act": "relu"}, "hidden_act cannot be 'relu'"),
        ("config.json", {"position_embedding_type": "rotary"}, "position_embedding_type"),
        ("tokenizer.json", {"normalizer": {"lowercase": True}}, "Choose a cased checkpoint"),
        ("tokenizer.json", {"model": {"type": "BPE", "vocab": {}}}, "neither a unigram model"),
        ("tokenizer.json", None, "has no tokenizer.json"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused_in_planning(file, change, reason, tmp_path):
    path = made_up_encoder(tmp_path) / file
    _edit(path, **change) if change else path.unlink()
    with pytest.raises(InputError, match=reason):
        workspace_on(f"encoder:{tmp_path}").system("unadapted")


def test_weights_that_do_not_fit_their_config_are_named(tmp_path):
    with pytest.raises(Exception, match=r"do not fit its config\.json"):
        start_of(made_up_encoder(tmp_path, intermediate_size=32))


@pytest.mark.parametrize(
    ("given", "unused"),
    [
        ({"pretraining.objective": "denoise"}, ["pretraining.objective"]),
        ({"pretraining.updates": 9, "base.updates": 5}, ["pretraining.updates"]),
        ({"pretraining.updates": 9, "base.updates": 5, "adaptation.updates": 9}, []),
        ({"pretraining.objective": "none", "pretraining.in_domain": True}, []),
    ],
)
def test_settings_of_a_pretraining_that_never_runs_are_unused(given, unused):
    assert family_of("encoder:any").unused(given) == unused


def test_a_copy_of_another_shape_is_refused(folder):
    with pytest.raises(InputError, match=r"which has model\.style=xlm, model\.width=16"):
        workspace_on(f"encoder:{folder}", {"model": {"frozen_layers": 0}}).pretrained()


def test_a_model_that_cannot_be_fetched_names_the_way_without_it(monkeypatch):
    def offline(name):
        raise InputError(f"The Hub did not give {name}.")

    monkeypatch.setattr(encoder_family, "read_config", offline)
    settings = resolve_settings("quick", {"backbone": "encoder:some/model"})
    assert settings.model.frozen_layers
    with pytest.raises(InputError, match=r"(?s)did not give some/model.*--backbone transformer"):
        workspace_on("encoder:some/model").pretrained()


def test_an_encoder_that_was_distilled_on_translations_says_so(tmp_path):
    for name, says in (("paraphrase-multilingual-MiniLM", True), ("plain", False)):
        folder = made_up_encoder(tmp_path / str(says), _name_or_path=name)
        step = workspace_on(f"encoder:{folder}").pretrained()
        value_of(step)
        warnings = record_of(step.parents[0]).warnings
        assert any("included translations" in warning for warning in warnings) == says


@pytest.mark.parametrize("kind", ["muon", "adamw"])
def test_a_large_table_is_stepped_as_a_small_one_is(kind, folder, monkeypatch):
    def stepped():
        steps = optimiser.Optimiser(start_of(folder), TrainingSettings(optimiser=kind))
        random = torch.Generator().manual_seed(0)
        for update in (50, 51, 52):
            gradients = [torch.randn(p.shape, generator=random) for p in steps.parameters]
            steps.step(gradients, update, Threads())
        return steps.parameters

    expected = stepped()
    monkeypatch.setattr(optimiser, "_LARGE", 0)
    torch.testing.assert_close(stepped(), expected)
