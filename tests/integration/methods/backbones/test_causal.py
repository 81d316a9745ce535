import json
import shutil

import numpy as np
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
from extras import import_extra
from layer_ends import check_layer_ends
from tiny_causal_models import KINDS, TURNS, WITH_IMAGES, tiny_causal, with_images

from damt_bench.base.errors import InputError
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.methods.engines.chat.answer_reading import read_answer
from damt_bench.methods.engines.chat.prompts import Prompt
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.networks.causal import causal_backbone
from damt_bench.methods.engines.neural.networks.causal.causal_backbone import (
    CausalBackbone,
    is_causal,
)
from damt_bench.methods.engines.neural.neural_settings import (
    DecodingSettings,
    NoiseSettings,
    TrainingSettings,
)
from damt_bench.methods.engines.neural.training.low_rank import LowRank
from damt_bench.methods.engines.neural.training.noise import add_noise
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.engines.neural.training.trainer import Trainer

TWELVE = DecodingSettings(length_ratio=1e-9, length_slack=12, least_ratio=0.0, precision="fp32")


@pytest.fixture(params=KINDS)
def folder(request, tmp_path_factory):
    return tiny_causal(request.param, tmp_path_factory)


@pytest.fixture
def chat(tmp_path_factory):
    return tiny_causal("chat", tmp_path_factory)


def generated(folder, prompt, tokens=12):
    """By transformers alone, from the prompt as one text."""
    hf = import_extra("transformers")
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    model = hf.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    if tokenizer.chat_template:
        asked = tokenizer.apply_chat_template(
            prompt.messages(), add_generation_prompt=True, return_tensors="pt"
        )
    else:
        asked = tokenizer(prompt.text(), return_tensors="pt")
    ends = [1, 3] if "<|end|>" in (tokenizer.chat_template or "") else [1]
    found = model.generate(
        **asked, max_new_tokens=tokens, do_sample=False, eos_token_id=ends, pad_token_id=1
    )
    text = tokenizer.decode(found[0, asked["input_ids"].shape[1] :], skip_special_tokens=True)
    return text if tokenizer.chat_template else text.partition("\n")[0]


def test_greedy_output_equals_that_of_generate(folder):
    backbone, lines = CausalBackbone(folder), dev_lines(4)[0]
    wanted = [generated(folder, Prompt("de", "en", line)) for line in lines]
    assert len(set(wanted)) > 1
    found = backbone.generate(FORWARD, lines, TWELVE).lines
    assert found == [" ".join(text.splitlines()).strip() for text in wanted]
    shown = tuple(zip(*dev_lines(2), strict=True))
    prompts = [Prompt("de", "en", line, shown[:n]) for n, line in enumerate(lines[:3])]
    answers = sorted(backbone.complete(prompts, TWELVE, max_tokens=12))
    assert [answer.text for answer in answers] == [generated(folder, prompt) for prompt in prompts]


def test_only_the_target_is_predicted_and_search_agrees(folder):
    check_scorer_agrees_with_predict(CausalBackbone(folder))


def test_text_comes_back_and_special_tokens_stay_text(folder):
    backbone, line = CausalBackbone(folder), "ba <|end|> </s> la"
    for tokeniser in backbone.tokenisers(FORWARD):
        encoded = tokeniser.encode([line, ""])
        assert encoded.tokens.min() > 4
        assert tokeniser.decode(encoded) == [line, ""]
    specials = [
        [token for token in backbone._framing.tokens(Prompt("de", "en", text)) if token < 5]
        for text in (line, "ba")
    ]
    assert specials[0] == specials[1]


def test_noise_moves_whole_words_in_any_vocabulary(folder):
    tokeniser = CausalBackbone(folder).tokenisers(Route("de", "de"))[1]
    line, noise = "Zzyzx quick brownish foxes jumped", NoiseSettings(shuffle=9, drop=0, blank=0)
    noisy = add_noise(tokeniser.encode([line] * 5), tokeniser, noise, np.random.default_rng(0))
    lines = tokeniser.decode(noisy)
    assert len(set(lines)) > 1
    assert all(sorted(shuffled.split()) == sorted(line.split()) for shuffled in lines)


def test_each_chinese_character_is_a_word_of_a_byte_level_vocabulary(chat):
    tokeniser = CausalBackbone(chat).tokenisers(FORWARD)[1]
    assert tokeniser.starts_word[tokeniser.encode(["剂量增加"]).tokens].sum() == 4


@pytest.mark.parametrize("modifier", [None, LowRank(4, 32, True)])
def test_it_learns_with_frozen_weights_in_bf16(chat, tmp_path, monkeypatch, modifier):
    monkeypatch.setattr(causal_backbone, "RECOMPUTES_FROM", 0)
    backbone, pairs = CausalBackbone(chat), small_task(tmp_path).in_parallel
    if modifier:
        modifier.before(backbone)
    objective, losses = Translate(pairs), []
    settings = TrainingSettings(
        updates=12, batch_tokens=48, optimiser="adamw", learning_rate=0.02, precision="bf16"
    )
    for _ in range(2):
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            losses.append(objective.loss(backbone, dev_batch(backbone), 0))
        if len(losses) == 1:
            Trainer(backbone, [objective], settings).train()
    assert losses[1] < 0.97 * losses[0]
    kinds = {(weight.requires_grad, weight.dtype) for weight in backbone.parameters()}
    assert kinds == {(True, torch.float32), *[(False, torch.bfloat16)] * bool(modifier)}


@pytest.mark.parametrize(
    "method",
    [
        "finetune",
        "lora",
        "tagged-back",
        "ibt",
        "knn",
        "interp-weights",
        "self-train",
        "prompt-fuzzy",
    ],
)
def test_methods_run_on_it_and_survive_saving(chat, tmp_path, method):
    workspace = workspace_on(f"hf:{chat}", BRIEF, data=small_task(tmp_path))
    system, lines = value_of(workspace.system(method)), [*dev_lines(2)[0], ""]
    outputs = system.translate(lines)
    assert any(outputs)
    assert outputs[2:] == [""]
    save_value(system, tmp_path / "saved")
    assert load_value(tmp_path / "saved").translate(lines) == outputs


def test_lora_changes_every_matrix_and_is_saved_as_transformers_reads_it(folder, tmp_path):
    hf, backbone, modifier = (
        import_extra("transformers"),
        CausalBackbone(folder),
        LowRank(2, 8, False),
    )
    modifier.before(backbone.float())
    for factor in backbone.parameters():
        if factor.requires_grad:
            torch.nn.init.normal_(factor, std=0.1)
    logits = backbone.predict(dev_batch(backbone)).logits
    modifier.after(backbone)
    backbone.save(tmp_path)
    before, after = (hf.AutoModelForCausalLM.from_pretrained(path) for path in (folder, tmp_path))
    for (name, old), new in zip(before.named_parameters(), after.parameters(), strict=True):
        is_hidden = old.ndim == 2 and (".h." in name or ".layers." in name)
        assert torch.equal(old.float(), new) != is_hidden, name
    loaded = CausalBackbone(tmp_path)
    torch.testing.assert_close(loaded.predict(dev_batch(loaded)).logits, logits, atol=1e-3, rtol=0)


def test_an_export_opens_in_transformers_with_its_prompt(chat, tmp_path):
    (line,), backbone = dev_lines(1)[0], CausalBackbone(chat)
    backbone.export("transformers", FORWARD, TWELVE, tmp_path)
    (message,) = json.loads((tmp_path / "prompt.json").read_text())["messages"]
    prompt = Prompt("de", "en", line)
    assert message["content"].format(sentence=line) == prompt.messages()[0]["content"]
    assert generated(tmp_path, prompt) == generated(chat, prompt)


def test_a_template_gets_a_fixed_date_and_no_thinking_in_an_export_too(chat, tmp_path):
    folder = shutil.copytree(chat, tmp_path / "model")
    template = (
        '\n{% if strftime_now is defined %}Today: {{ strftime_now("%d %b %Y") }}{% endif %}'
        + TURNS
        + "{% if enable_thinking is defined and enable_thinking is false %}Quick:{% endif %}"
    )
    (folder / "chat_template.jinja").unlink()
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": template}))
    backbone, prompt = CausalBackbone(folder), Prompt("de", "en", "ba")
    backbone.export("transformers", FORWARD, TWELVE, tmp_path / "export")
    theirs = import_extra("transformers").AutoTokenizer.from_pretrained(tmp_path / "export")
    ids = theirs.apply_chat_template(prompt.messages(), add_generation_prompt=True)["input_ids"]
    assert theirs.decode(ids).startswith("\nToday: 01 Jan 2025<|start|>user")
    assert theirs.decode(ids).endswith("Quick:")
    for model in (backbone, CausalBackbone(tmp_path / "export")):
        assert model._framing.tokens(prompt) == ids


def test_a_thought_between_special_tokens_is_not_translation(chat, tmp_path):
    folder, marks = shutil.copytree(chat, tmp_path / "model"), ["<|channel>", "<channel|>"]
    theirs = import_extra("transformers").AutoTokenizer.from_pretrained(folder)
    theirs.add_tokens(marks, special_tokens=True)
    theirs.save_pretrained(folder)
    writer = CausalBackbone(folder).tokenisers(FORWARD)[1]
    ids = theirs.encode("<|channel>thought\nHm.\n<channel|>ba la", add_special_tokens=False)
    assert writer.decode([ids]) == ["ba la"]
    assert read_answer(writer.text(ids), Prompt("de", "en", "ba la")).text == "ba la"


@pytest.mark.parametrize("family", WITH_IMAGES)
def test_of_a_model_that_reads_images_the_language_model_is_taken(family, tmp_path):
    whole, lines = with_images(family, tmp_path / "model"), dev_lines(3)[0]
    backbone = value_of(workspace_on(f"hf:{tmp_path / 'model'}").base()).float()
    prompts = [Prompt("de", "en", line) for line in lines]
    for number, text, *_ in backbone.complete(prompts, TWELVE, max_tokens=4):
        ids = torch.tensor([backbone._framing.tokens(prompts[number])])
        found = whole.generate(ids, max_new_tokens=4, do_sample=False, eos_token_id=[1, 3])
        assert text == backbone.tokenisers(FORWARD)[1].text(found[0, ids.shape[1] :].tolist())
    check_scorer_agrees_with_predict(backbone)
    backbone.train().predict(dev_batch(backbone)).logits.sum().backward()
    assert all(weight.grad is not None for weight in backbone.parameters())


@pytest.mark.parametrize(
    ("config", "causal"),
    [
        ({"model_type": "llama"}, True),
        ({"model_type": "mistral3", "text_config": {"model_type": "mistral"}}, True),
        *(({"model_type": kind}, False) for kind in ("bert", "xlm", "marian", "mbart", "unheard")),
    ],
)
def test_transformers_says_which_types_are_causal(config, causal):
    import_extra("transformers")
    assert is_causal(config) == causal


def test_hooks_at_the_layers_ends_run_in_training_and_in_search(folder):
    check_layer_ends(CausalBackbone(folder), 2)


def test_a_prompt_that_does_not_fit_gets_no_answer(chat):
    prompts = [Prompt("de", "en", "ba " * 600), Prompt("de", "en", "ba")]
    assert [answer.number for answer in CausalBackbone(chat).complete(prompts, TWELVE, 2)] == [1]


def test_what_it_cannot_do_is_refused(chat):
    with pytest.raises(InputError, match="dafe cannot run on"):
        workspace_on(f"hf:{chat}").system("dafe")
