import json
import shutil
from dataclasses import replace

import pytest
import torch
from backbone_checks import (
    BRIEF,
    FORWARD,
    check_scorer_agrees_with_predict,
    dev_batch,
    dev_lines,
    small_task,
    value_of,
    workspace_on,
)
from brief_systems import record_of
from extras import import_extra
from layer_ends import check_layer_ends
from step_arguments import arguments
from tiny_models import marian, t5, tiny

from damt_bench.base.context import StepError
from damt_bench.base.errors import InputError
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.core.registry import family_of
from damt_bench.methods.core.step import Given
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.networks.hugging_face.language_codes import (
    code_for,
    is_one_language,
)
from damt_bench.methods.engines.neural.networks.hugging_face.unpadded import weigh
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.training.objectives import Denoise, Translate
from damt_bench.planning.presets import resolve_settings
from damt_bench.testing import fixture_task

LAST = {"criterion": {"data": "last"}}
DENOISE = {"denoise_source": True, "denoise_target": True}
# How each model's documentation says to call it: a prefix, language codes, and the first token.
T5_CALL = ("translate German to English: ", None, None)
CALLS = {
    "marian": ("", None, None),
    "marian-many": (">>eng<< ", None, None),
    "marian-separate": ("", None, None),
    "mbart": ("", ("de_DE", "en_XX"), "decoder_start_token_id"),
    "mbart50": ("", ("de_DE", "en_XX"), "forced_bos_token_id"),
    "m2m": ("", ("de", "en"), "forced_bos_token_id"),
    "nllb": ("", ("deu_Latn", "eng_Latn"), "forced_bos_token_id"),
    "t5": T5_CALL,
    "t5-untied": T5_CALL,
    "mt5": T5_CALL,
}


@pytest.fixture
def spec(tmp_path_factory):
    return lambda *names: "hf:" + ",".join(str(tiny(name, tmp_path_factory)) for name in names)


@pytest.mark.parametrize("name", CALLS)
@torch.no_grad()
def test_a_stored_model_scores_and_translates_as_in_transformers(name, spec):
    hf, folder = import_extra("transformers"), spec(name)[3:]
    backbone, (sources, targets) = value_of(workspace_on(spec(name)).base()), dev_lines()
    check_scorer_agrees_with_predict(backbone)

    prefix, codes, first = CALLS[name]
    languages = dict(zip(("src_lang", "tgt_lang"), codes or (), strict=False))
    tokenizer = hf.AutoTokenizer.from_pretrained(folder, **languages)
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(folder)
    prefixed = [prefix + line for line in sources]
    given = tokenizer(prefixed, text_target=targets, padding=True, return_tensors="pt")
    labels = given.pop("labels")
    asked = labels != tokenizer.pad_token_id
    logits = model(**given, labels=labels.masked_fill(~asked, -100)).logits
    forced = {}
    if codes:
        forced[first] = language = tokenizer.convert_tokens_to_ids(
            f"__{codes[1]}__" if name == "m2m" else codes[1]
        )
        asked &= labels != language
    ours = backbone.predict(dev_batch(backbone))
    assert ours.labels.tolist() == labels[asked].tolist()
    torch.testing.assert_close(ours.logits, logits[asked], atol=1e-4, rtol=1e-4)

    steps = 8 + (first == "forced_bos_token_id")
    found = model.generate(**given, **forced, max_new_tokens=steps, num_beams=1)
    expected = [line.strip() for line in tokenizer.batch_decode(found, skip_special_tokens=True)]
    eight_tokens = DecodingSettings(
        length_ratio=1e-9, length_slack=8, least_ratio=0.0, split_sentences=False, precision="fp32"
    )
    assert backbone.generate(FORWARD, sources, eight_tokens).lines == expected
    assert len(set(expected)) > 1


@pytest.mark.parametrize(("biased", "scale"), [(False, None), (True, 1.0)], ids=["bart", "t5"])
def test_attention_in_bf16_is_torchs_up_to_rounding(biased, scale):
    rng = torch.Generator().manual_seed(0)
    heads = torch.randn(3, 2, 4, 7, 16, generator=rng).bfloat16()
    mask = torch.ones(7, 7, dtype=torch.bool).tril()
    if biased:
        mask = torch.randn(4, 7, 7, generator=rng).where(mask, -torch.inf)
    expected = torch.nn.functional.scaled_dot_product_attention(*heads.float(), mask, scale=scale)
    torch.testing.assert_close(weigh(*heads, mask, scale).float(), expected, atol=0.05, rtol=0)


@pytest.mark.parametrize("name", ["marian", "mbart50", "m2m", "nllb", "t5"])
def test_text_that_spells_a_special_token_is_ordinary_text(name, spec):
    backbone = value_of(workspace_on(spec(name)).base())
    reader, end = backbone.tokenisers(FORWARD)[0], backbone.scorer(FORWARD).end
    line = "a </s> <pad> <extra_id_1> zh_CN __zu__ zho_Hant"
    assert not {end, *reader.tags} & set(reader.encode([line]).tokens.tolist())
    assert "</s>" in reader.decode(reader.encode([line]))[0]
    assert len(reader.encode([])) == 0


@pytest.mark.parametrize("names", [("marian", "marian-reverse"), ("m2m",), ("t5",)], ids="+".join)
def test_ibt_back_trains_unchanged_and_survives_saving(names, spec, tmp_path):
    named = spec(*names) + (",de=German,en=English" if names == ("t5",) else "")
    workspace = workspace_on(named, BRIEF, LAST, data=small_task(tmp_path))
    system, before = value_of(workspace.system("ibt+back", **DENOISE)), value_of(workspace.base())
    for old, new in zip(before.models, system.backbone.models, strict=True):
        assert not torch.equal(
            *(list(model.get_decoder().parameters())[-1] for model in (old, new))
        )
    save_value(system, tmp_path / "saved")
    lines = [*dev_lines(2)[0], ""]
    assert load_value(tmp_path / "saved").translate(lines) == system.translate(lines)


@pytest.mark.parametrize("method", ["lora", "tagged-back", "knn", "lm-fusion", "interp-weights"])
def test_methods_that_change_or_wrap_a_model_run_unchanged(method, spec, tmp_path):
    workspace = workspace_on(spec("marian", "marian-reverse"), BRIEF, data=small_task(tmp_path))
    assert len(value_of(workspace.system(method)).translate(dev_lines(2)[0])) == 2


def test_seeds_share_what_a_checkpoint_translates_unless_it_samples(spec):
    workspace, text = workspace_on(spec("m2m")), Given(fixture_task().in_mono_target)
    assert not workspace.system("unadapted").varies
    assert not workspace.back_translate(text).varies
    assert workspace.back_translate(text, temperature=0.7).varies
    assert workspace_on(spec("t5"), {"decoding": {"temperature": 0.7}}).system("unadapted").varies


def test_seeds_share_the_neighbours_of_a_checkpoint_but_not_those_of_a_trained_model(spec):
    workspace = workspace_on(spec("m2m"))
    assert not workspace.system("knn").varies
    assert workspace.system("finetune+knn").varies


def test_a_line_longer_than_the_models_positions_is_cut(spec):
    backbone = value_of(workspace_on(spec("mbart50")).base())
    assert backbone.max_tokens < 64
    assert backbone.generate(FORWARD, ["bala " * 100], DecodingSettings(beam=2)).lines != [""]


def test_two_marian_models_serve_in_either_order(spec):
    backward = Route("en", "de")
    one, other = (
        value_of(workspace_on(spec(*names)).base())
        for names in (("marian", "marian-reverse"), ("marian-reverse", "marian"))
    )
    alone = value_of(workspace_on(spec("marian-reverse")).reversed().base())
    expected = alone.predict(dev_batch(alone, backward)).logits
    for backbone in (one, other):
        assert torch.equal(backbone.predict(dev_batch(backbone, backward)).logits, expected)


@pytest.mark.parametrize(
    ("names", "method", "reason"),
    [
        (["marian"], "back", "translate en-de, but .* translates de to en. .*hf:FORWARD,REVERSE"),
        (["marian"], "multitask", "denoise both languages"),
        (["marian-separate", "marian-reverse"], "multitask", "no vocabulary for en"),
        (["marian-reverse"], "unadapted", "cannot translate de-en: .* translates en to de"),
        (["t5"], "back", "lists de to en"),
        (["m2m"], "dafe", "dafe cannot run on .* no domain or task vectors"),
    ],
)
def test_what_a_model_cannot_do_is_refused_in_planning(names, method, reason, spec):
    with pytest.raises(InputError, match=reason):
        workspace_on(spec(*names)).system(method)


def test_an_unknown_need_is_refused(spec):
    assert "does not support 'wings'" in family_of(spec("m2m")).refusal("wings", Pair("de", "en"))


@pytest.mark.parametrize(
    ("target", "spelling", "code"),
    [("zh", "", "zho_Hans"), ("zh-Hant-TW", "", "zho_Hant"), ("zh", ",zh=zho_Hant", "zho_Hant")],
)
def test_nllb_codes(target, spelling, code, spec):
    data = replace(fixture_task(), pair=Pair("de", target))
    step = workspace_on(spec("nllb") + spelling, data=data).base()
    assert arguments(step)["directions"][0].codes == ["deu_Latn", code]


@pytest.mark.parametrize(
    ("offered", "wanted"),
    [
        ("zho_Hans zho_Hant yue_Hant", "zh-Hant-HK=zho_Hant zh_TW=zho_Hant zh-SG=zho_Hans"),
        ("cmn cmn_Hans cmn_Hant cmn_Latn", "zh=cmn_Hans zh-Hant-TW=cmn_Hant"),
        ("srp_Cyrl hrv_Latn", "sr=srp_Cyrl sr-Latn=None"),
        ("srp_Cyrl srp_Latn", "sr-Latn-RS=srp_Latn sr-RS=srp_Cyrl"),
        ("ara arq arz ara_Latn", "ar=ara arz=arz ar-EG=ara"),
        ("arb_Arab arb_Latn pes_Arab prs_Arab", "ar=arb_Arab fa=pes_Arab fa-AF=prs_Arab"),
        ("nob_Latn nno_Latn kor_Hang pbt_Arab", "no=nob_Latn nn=nno_Latn ko=kor_Hang ps=pbt_Arab"),
        ("zh_CN en_XX pt_XX tl_XX he_IL", "zh=zh_CN zh-TW=None pt-BR=pt_XX fil=tl_XX iw=he_IL"),
    ],
)
def test_a_code_is_found_by_language_and_script(offered, wanted):
    expected = dict(entry.split("=") for entry in wanted.split())
    assert {name: str(code_for(name, offered.split())) for name in expected} == expected


def test_nllb_has_a_code_for_each_common_language():
    codes = import_extra("transformers.models.nllb.tokenization_nllb").FAIRSEQ_LANGUAGE_CODES
    common = "az et gn lv mg mn ms ne or sq sw uz yi tl ku ja qu om ff"
    assert [name for name in common.split() if not code_for(name, codes)] == ["ff"]
    assert all(code_for(code, codes) == code for code in codes)


def test_a_group_of_languages_is_no_language():
    groups = ["mul", "ROMANCE", "gmw", "zle", "itc", "NORTH_EU", "de+nl", "sla", "cel", None]
    assert not any(map(is_one_language, groups))
    assert all(map(is_one_language, ["de", "deu", "ZH", "ara", "cmn_Hant"]))


def test_a_script_that_is_not_on_offer_is_refused_with_the_cure(tmp_path):
    folder = marian(tmp_path / "model", target="sr")
    data = replace(fixture_task(), pair=Pair("de", "sr-Latn"))
    with pytest.raises(InputError, match=r"sr-Latn in its script.*hf:NAME,sr-Latn=sr\."):
        workspace_on(f"hf:{folder}", data=data).base()
    assert workspace_on(f"hf:{folder},sr-Latn=sr", data=data).base()


def test_madlad_is_told_the_target_language_before_the_text(tmp_path):
    folder = t5(tmp_path / "model", marks=["<2de>", "<2en>", "<2translate>"])
    forward, backward, *_ = arguments(workspace_on(f"hf:{folder}").base())["directions"]
    assert (forward.prefix, backward.prefix) == ("<2en> ", "<2de> ")
    theirs = import_extra("transformers").AutoTokenizer.from_pretrained(folder)
    words = theirs.encode("bala", add_special_tokens=False)
    assert [*forward.before, *words, *forward.after] == theirs.encode("<2en> bala")
    with pytest.raises(InputError, match="no language English"):
        workspace_on(f"hf:{folder},de=German,en=English").base()


@pytest.mark.parametrize(("name", "count"), [("marian", 3), ("t5", 4)])
def test_hooks_at_the_layers_ends_run_in_training_and_in_search(name, count, spec):
    check_layer_ends(value_of(workspace_on(spec(name)).base()), count)


def test_an_unknown_language_is_refused_with_the_cure(spec):
    with pytest.raises(InputError, match=r"no language fi.*fra_Latn.*hf:NAME,fi=CODE"):
        workspace_on(spec("nllb"), data=replace(fixture_task(), pair=Pair("de", "fi"))).base()


def test_its_defaults_lie_between_the_preset_and_the_user(spec):
    backbone = {"backbone": spec("marian")}
    training = resolve_settings("quick", backbone).adaptation
    assert (training.optimiser, training.learning_rate) == ("adamw", 5e-5)
    changed = resolve_settings("quick", {"training": {"learning_rate": 0.5}}, backbone).adaptation
    assert (changed.optimiser, changed.learning_rate) == ("adamw", 0.5)


def test_a_setting_with_no_effect_is_refused(spec, cli):
    flags = ("--suite", "fixture", "--methods", "copy", "--set", "model.width=64", "--dry-run")
    outcome = cli("run", "--backbone", spec("marian"), *flags)
    assert outcome.code == 2
    assert "model.width would have no effect" in outcome.err


def test_the_key_covers_the_weights(spec, tmp_path, monkeypatch):
    monkeypatch.setenv("DAMT_BENCH_CACHE", str(tmp_path / "cache"))
    folder = shutil.copytree(spec("marian")[3:], tmp_path / "model")
    step = workspace_on(f"hf:{folder}").base()
    assert workspace_on(f"hf:{folder}").base().key == step.key
    shutil.copy(f"{spec('marian-reverse')[3:]}/model.safetensors", folder)
    assert workspace_on(f"hf:{folder}").base().key != step.key
    with pytest.raises(StepError, match="has changed since the run began"):
        value_of(step)


def test_an_untied_output_layer_stays_untied(spec):
    model = value_of(workspace_on(spec("t5-untied")).base()).models[0]
    assert not torch.equal(model.lm_head.weight, model.shared.weight)


def test_no_kernel_is_asked_of_the_hub(spec, monkeypatch):
    asked, models = [], import_extra("transformers").PreTrainedModel
    step = workspace_on(spec("mbart")).base()
    monkeypatch.setattr(models, "set_use_kernels", lambda _, wanted, *rest: asked.append(wanted))
    value_of(step)
    assert set(asked) == {False}


def test_marian_never_writes_padding_even_without_its_generation_config(spec, tmp_path):
    folder = shutil.copytree(spec("marian")[3:], tmp_path / "model")
    (folder / "generation_config.json").unlink()
    whole, bare = (value_of(workspace_on(name).base()) for name in (spec("marian"), f"hf:{folder}"))
    lines, decoding = dev_lines()[0], DecodingSettings(length_ratio=0.2)
    assert bare.generate(FORWARD, lines, decoding) == whole.generate(FORWARD, lines, decoding)


@pytest.mark.parametrize(
    ("declared", "target", "spelling", "code"),
    [
        ("zho", "zh", "", "cmn_Hans"),
        ("zho", "zh-TW", "", "cmn_Hant"),
        ("zho", "zh", ",zh=cmn_Hant", "cmn_Hant"),
        ("por", "pt-BR", "", "pob"),
        ("por", "pt-BR", ",pt-BR=por", "por"),
        ("por", "pt", "", "por"),
    ],
)
def test_opus_codes(declared, target, spelling, code, tmp_path):
    codes = [f">>{offered}<<" for offered in ("cmn", "cmn_Hans", "cmn_Hant", "pob", "por")]
    folder = marian(tmp_path / "model", target=declared, codes=codes)
    data = replace(fixture_task(), pair=Pair("de", target))
    step = workspace_on(f"hf:{folder}{spelling}", data=data).base()
    assert arguments(step)["directions"][0].prefix == f">>{code}<< "


def test_flan_is_told_any_languages_by_their_names(spec, tmp_path):
    config = shutil.copytree(spec("t5-untied")[3:], tmp_path / "model") / "config.json"
    tasks = {"translation_en_to_de": {"prefix": "translate English to German: "}}
    config.write_text(json.dumps(json.loads(config.read_text()) | {"task_specific_params": tasks}))
    forward, backward, *_ = arguments(workspace_on(f"hf:{config.parent}").base())["directions"]
    assert forward.prefix == "translate German to English: "
    assert backward.prefix == "translate English to German: "


def test_added_letters_are_no_languages_and_need_rows(spec, tmp_path):
    hf, folder = import_extra("transformers"), tmp_path / "model"
    shutil.copytree(spec("nllb")[3:], folder)
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    rows = len(tokenizer)
    tokenizer.add_tokens(["Ä", "Ö", "Ü", "ä"])
    tokenizer.save_pretrained(folder)
    with pytest.raises(InputError, match=rf"{rows + 4} tokens.* only {rows}. Call resize_token"):
        workspace_on(f"hf:{folder}").base()
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(folder)
    model.resize_token_embeddings(rows + 4, mean_resizing=False)
    model.save_pretrained(folder)
    tags = arguments(workspace_on(f"hf:{folder}").base())["directions"][0].tags
    assert tokenizer.convert_ids_to_tokens(tags) == ["fra_Latn", "zho_Hans", "zho_Hant"]


def test_ibt_denoises_only_when_asked(spec):
    workspace = workspace_on(spec("m2m"))

    def denoised(**options):
        objectives = arguments(workspace.system("ibt", **options).parents[0])["objectives"]
        return sum(isinstance(objective, Denoise) for objective in objectives)

    assert (denoised(), denoised(denoise_target=True)) == (0, 1)


@pytest.mark.parametrize("name", ["marian", "t5"])
def test_dropout_is_a_setting(name, spec):
    for rate in (0.0, 0.2):
        backbone = value_of(workspace_on(spec(name), {"model": {"dropout": rate}}).base()).train()
        first, second = (backbone.predict(dev_batch(backbone)).logits for _ in range(2))
        assert torch.equal(first, second) == (not rate)


def test_a_narrowed_output_keeps_the_scores_of_the_datas_tokens(spec):
    backbone = value_of(workspace_on(spec("marian")).base())
    batch = dev_batch(backbone)
    backbone.narrow_output([batch.target])
    whole, narrow = backbone.predict(batch), backbone.predict_for_loss(batch)
    assert narrow.logits.shape[1] == len(set(whole.labels.tolist())) + 1  # And <unk>.
    torch.testing.assert_close(
        *(found.logits.gather(1, found.labels[:, None]) for found in (whole, narrow))
    )
    other = replace(batch, target=batch.source)
    assert backbone.predict_for_loss(other).logits.shape[1] == whole.logits.shape[1]


@pytest.mark.parametrize("name", ["marian", "mbart50", "m2m", "t5"])
@torch.no_grad()
def test_the_scorer_never_waits_for_its_device(name, spec, monkeypatch):
    """A tensor on the meta device has no values, so reading one raises."""
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    backbone = value_of(workspace_on(spec(name)).base())
    sources = dev_batch(backbone).source
    scorer = backbone.to("meta").scorer(FORWARD)
    scorer.start(sources)
    scores = scorer.step(None).log_probabilities
    for rows in (12, 12, 4):
        scorer.reorder(torch.zeros(rows, dtype=torch.long, device="meta"))
        scores = scorer.step(torch.zeros(rows, dtype=torch.long, device="meta")).log_probabilities
    assert scores.shape[0] == 4


def test_a_second_model_that_no_batch_reaches_counts_as_no_trained_parameters(tmp_path_factory):
    brief = {"adaptation": {"updates": 1}, "criterion": {"data": "last"}}
    names = [tiny(name, tmp_path_factory) for name in ("marian", "m2m")]
    counts = []
    for backbone in (f"hf:{names[0]}", f"hf:{names[0]},{names[1]}"):
        workspace = workspace_on(backbone, brief)
        trained = workspace.train([Translate(Given(fixture_task().in_parallel))])
        counts.append(record_of(trained).notes["trained parameters"])
    assert len(value_of(workspace.base()).models) == 2
    assert counts[0] == counts[1] > 0
