"""Characters that a checkpoint lacks, from training to export."""

from dataclasses import replace

import pytest
import torch
from backbone_checks import BRIEF, FORWARD, dev_batch, dev_lines, small_task, value_of, workspace_on
from extras import import_extra
from tiny_models import tiny

from damt_bench.base.context import StepError
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.segments import Flag, Segment
from damt_bench.base.stored_values import Stored, load_value, save_value
from damt_bench.methods.engines.neural.batches import Batch
from damt_bench.methods.engines.neural.networks.hugging_face.respelling import UNKNOWN, respelled
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.training.modifier import Modifier
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.steps import training_steps
from damt_bench.planning.presets import resolve_settings

FAMILIES = [
    "marian",
    "marian-separate",
    "mbart",
    "mbart50",
    "m2m",
    "nllb",
    "t5",
    "t5-untied",
    "mt5",
]
LINE = "Ändern {lana} <b>10⁶</b>, m² Ä ª"


def pairs_with(line, folder, count=4):
    sources, targets = dev_lines(count)
    return Parallel(
        Text.write([line, *sources], "de", folder), Text.write([line, *targets], "en", folder)
    )


@pytest.mark.parametrize("name", FAMILIES)
def test_they_are_added_and_trained_weights_survive_saving(name, tmp_path, tmp_path_factory):
    spec = f"hf:{tiny(name, tmp_path_factory)}"
    start = value_of(workspace_on(spec).base())
    writer = start.tokenisers(FORWARD)[1]
    assert writer.decode(writer.encode([LINE])) != [LINE]
    save_value(start, tmp_path / "start")
    rates = {"learning_rate": 0.01, "freeze_embeddings": name != "marian"}
    settings = resolve_settings("smoke", {"backbone": spec}, BRIEF, {"training": rates}).adaptation
    objectives = [Translate(pairs_with(LINE, tmp_path))]
    trained = training_steps.train(
        Stored(tmp_path / "start"), objectives, settings, None, Modifier(), 2
    )
    save_value(trained, tmp_path / "trained")
    loaded = load_value(tmp_path / "trained")
    logits = [model.predict(dev_batch(model)).logits for model in (trained, loaded)]
    torch.testing.assert_close(*logits, atol=1e-5, rtol=1e-5)

    (tmp_path / "export").mkdir()
    loaded.export("transformers", FORWARD, DecodingSettings(), tmp_path / "export")
    theirs = import_extra("transformers").AutoTokenizer.from_pretrained(tmp_path / "export")
    ids = theirs(text_target=LINE, add_special_tokens=False).input_ids
    assert theirs.decode(ids) == LINE
    assert list(loaded.tokenisers(FORWARD)[1].encode([LINE])) == [ids]

    # Frozen, the old rows stay as they were, and only the new ones learn.
    start.add_characters(loaded.added_characters)
    moved = (start.models[0].lm_head.weight != loaded.models[0].lm_head.weight).any(1)
    assert moved[theirs(text_target="Ä", add_special_tokens=False).input_ids[-1]]
    assert (moved.sum() <= len(loaded.added_characters)) == rates["freeze_embeddings"]


@pytest.mark.parametrize("name", ["marian-many", "mbart50", "m2m", "nllb", "t5-untied"])
@torch.no_grad()
def test_adding_them_changes_no_score_of_an_old_token(name, tmp_path_factory):
    backbone = value_of(workspace_on(f"hf:{tiny(name, tmp_path_factory)}").base())

    def scores():
        logits, _, labels = backbone.predict(dev_batch(backbone))
        return logits.gather(1, labels[:, None])

    before = scores()
    backbone.add_characters("Ä{⁶")
    torch.testing.assert_close(scores(), before, atol=1e-5, rtol=1e-5)
    reader = backbone.tokenisers(FORWARD)[0]
    assert not set(reader.tags) & set(reader.encode(["Ä{⁶"]).tokens.tolist())


@torch.no_grad()
def test_models_that_added_different_ones_come_to_share_a_vocabulary(tmp_path_factory):
    step = workspace_on(f"hf:{tiny('marian', tmp_path_factory)}").base()
    one, other = value_of(step), value_of(step)
    one.add_characters("}")
    other.add_characters("Ä{")

    def scores(model):
        reader, writer = model.tokenisers(FORWARD)
        logits, _, labels = model.predict(
            Batch(FORWARD, reader.encode(["Ä{"]), writer.encode(["{"]))
        )
        return logits.gather(1, labels[:, None]), labels

    before, _ = scores(other)
    one.share_vocabulary([other])
    torch.testing.assert_close(scores(other)[0], before)
    assert torch.equal(scores(one)[1], scores(other)[1])


@pytest.mark.parametrize(
    "method", ["lora", "knn", "interp-linear", "interp-weights", "ewc", "distil"]
)
def test_methods_can_write_them(method, tmp_path, tmp_path_factory):
    data = replace(small_task(tmp_path), in_parallel=pairs_with(LINE, tmp_path))
    workspace = workspace_on(f"hf:{tiny('t5', tmp_path_factory)}", BRIEF, data=data)
    options = {"ewc": {"fisher_batches": 1}, "interp-weights": {"weight": 0.5}}.get(method, {})
    system = value_of(workspace.system(method, **options))
    assert len(system.translate([LINE])) == 1
    for model in getattr(system, "models", [getattr(system, "model", system)]):
        assert not model.backbone.tokenisers(FORWARD)[1].lost(LINE)


def test_a_mixture_takes_the_characters_of_a_combined_system_but_gives_it_none(
    tmp_path, tmp_path_factory
):
    data = replace(small_task(tmp_path), in_parallel=pairs_with(LINE, tmp_path))
    workspace = workspace_on(f"hf:{tiny('t5', tmp_path_factory)}", BRIEF, data=data)
    mixed = value_of(workspace.system("interp-linear", out_model="knn", in_model="unadapted"))
    assert not mixed.models[1].backbone.tokenisers(FORWARD)[1].lost(LINE)
    assert len(mixed.translate([LINE])) == 1
    with pytest.raises(StepError, match="add_characters=false"):
        value_of(workspace.system("interp-linear", out_model="lm-fusion"))


@pytest.mark.parametrize(
    ("language", "source", "written", "right"),
    [
        ("de", "Changes", "?nderungen in ?sterreich: ?l", "Änderungen in Österreich: Öl"),
        ("de", "Doctors", "Örzte und Äffnungszeitenregel", "Ärzte und Öffnungszeitenregel"),
        ("de", "<b>Open</b>", "?b>?ffnen?/b>", "<b>Öffnen</b>"),
        ("de", "In Ölmhult", "In ?lmhult und Älmhult", "In Ölmhult und Ölmhult"),
        ("de", "A sign", "Ein ? und ?xqz", "Ein ? und ?xqz"),
        ("fr", "Works", "?uvres de c?ur", "Œuvres de cœur"),
        ("ro", "And the country", "?i ?ara", "Și Țara"),
        ("fr", "Rare", "cœté", "cœté"),
        ("zu", "No list", "?nderungen", "?nderungen"),
    ],
)
def test_the_source_or_a_word_list_says_which_was_meant(language, source, written, right):
    import_extra("wordfreq")
    found = respelled(written.replace("?", UNKNOWN), source, "<ÄÖŒœȘȚ", language)
    assert found == right.replace("?", UNKNOWN)


def test_a_capital_is_added_with_its_letter_and_takes_the_unknown_tokens_place(
    tmp_path, tmp_path_factory
):
    backbone = value_of(workspace_on(f"hf:{tiny('t5', tmp_path_factory)}").base())
    backbone.add_characters(backbone.missing_characters(Text.write(["ärö"], "de", tmp_path)))
    writer = backbone.tokenisers(FORWARD)[1]
    (right,), (letter,) = writer.encode(["Ära"]), writer.encode(["Ä"])
    written = [writer.unknown if token == letter[-1] else token for token in right]
    found = writer.respelled(Sentences.of([written, [writer.unknown]]), ["Era", "?"], "de")
    assert list(found) == [right, [writer.unknown]]


def test_a_line_that_cannot_be_read_is_flagged(tmp_path_factory):
    system = value_of(workspace_on(f"hf:{tiny('t5', tmp_path_factory)}").system("unadapted"))
    found = system.decode([Segment("Ä lana"), Segment("lana")])
    assert [Flag.UNREADABLE in line.flags for line in found] == [True, False]
