"""Tiny random decoder-only checkpoints, with both kinds of vocabulary and of prompt."""

import itertools

import torch
from extras import import_extra

from damt_bench.methods.engines.chat.prompts import Prompt
from damt_bench.testing import fixture_task

TURNS = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
INSTRUCTIONS = (
    "<s>{% for m in messages %}{% if m.role == 'user' %}[INST] {{ m.content }} [/INST]"
    "{% else %} {{ m.content }}</s>{% endif %}{% endfor %}"
)
SHAPE = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 8,
    "max_position_embeddings": 512,
}
KINDS = {
    "chat": ("Llama", SHAPE | {"tie_word_embeddings": True}, True, TURNS),
    "plain": ("GPT2", {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": 256}, True, None),
    "capped": ("Gemma2", SHAPE | {"final_logit_softcapping": 3.0}, False, INSTRUCTIONS),
}


def _tokenizer(byte_level, template):
    hf, tokenizers = import_extra("transformers"), import_extra("tokenizers")
    cutter, before = tokenizers.Tokenizer(tokenizers.models.BPE()), tokenizers.pre_tokenizers
    if byte_level:
        cutter.pre_tokenizer = before.ByteLevel(add_prefix_space=False)
        cutter.decoder, alphabet = tokenizers.decoders.ByteLevel(), before.ByteLevel.alphabet()
    else:
        apart = before.Split(tokenizers.Regex(r"[^\w▁]"), "isolated")
        cutter.pre_tokenizer = before.Sequence([before.Metaspace(prepend_scheme="first"), apart])
        cutter.decoder, alphabet = tokenizers.decoders.Metaspace(), list(map(chr, range(10, 127)))
    special = ["<s>", "</s>", "<|start|>", "<|end|>", "<|spare|>"]
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=480, special_tokens=special, initial_alphabet=alphabet, show_progress=False
    )
    pairs, asked = fixture_task().in_dev.pairs, Prompt("de", "en", "").messages()[0]["content"]
    cutter.train_from_iterator(itertools.chain(pairs.source, pairs.target, [asked] * 50), trainer)
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=cutter, bos_token="<s>", eos_token="</s>", chat_template=template
    )


# The shapes of language models that are published with an encoder for images.
WITH_IMAGES = {
    "Gemma3": {"sliding_window": 8},
    "Gemma4": {"hidden_size_per_layer_input": 4, "vocab_size_per_layer_input": 500},
    "Qwen3_5": {
        "layer_types": ["linear_attention", "full_attention"],
        **dict.fromkeys(("linear_key_head_dim", "linear_value_head_dim"), 8),
        **dict.fromkeys(("linear_num_key_heads", "linear_num_value_heads"), 2),
    },
}


def with_images(family, folder):
    """Save a model with both parts, and return it."""
    hf, tokenizer = import_extra("transformers"), _tokenizer(True, TURNS)
    ids = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 1}
    text = SHAPE | WITH_IMAGES[family] | ids | {"initializer_range": 0.5}
    vision = SHAPE | {"depth": 1, "num_heads": 2, "out_hidden_size": 16, "image_size": 28}
    config = getattr(hf, f"{family}Config")(text_config=text, vision_config=vision)
    torch.manual_seed(0)
    model = getattr(hf, f"{family}ForConditionalGeneration")(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model


def tiny_causal(kind, tmp_path_factory):
    """Made once for a test run, and saved in bf16 as most are."""
    folder = tmp_path_factory.getbasetemp() / "tiny" / f"causal-{kind}"
    if not folder.exists():
        hf, (family, shape, *vocabulary) = import_extra("transformers"), KINDS[kind]
        tokenizer, ids = _tokenizer(*vocabulary), {"bos_token_id": 0, "eos_token_id": 1}
        config = getattr(hf, f"{family}Config")(
            vocab_size=len(tokenizer) + 3, initializer_range=0.5, **ids, **shape
        )
        torch.manual_seed(0)
        hf.AutoModelForCausalLM.from_config(config).bfloat16().save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    return folder
