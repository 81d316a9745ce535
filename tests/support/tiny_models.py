"""Tiny random checkpoints, written by transformers itself, with vocabularies for the fixture."""

import functools
import io
import itertools
import json

import sentencepiece
import torch
from extras import import_extra

from damt_bench.testing import fixture_task

BART_SHAPE = {
    "d_model": 16,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 32,
    "decoder_ffn_dim": 32,
    "max_position_embeddings": 64,
    "scale_embedding": True,
}
T5_SHAPE = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}
FAIRSEQ_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]
NFKC = [("⁶", "6"), ("²", "2"), ("ª", "a"), ("ﬁ", "fi")]


@functools.cache
def subwords(language=None):
    """A SentencePiece model, and its ordinary pieces with their scores."""
    pairs, model = fixture_task().in_dev.pairs, io.BytesIO()
    texts = [text for text in (pairs.source, pairs.target) if language in (None, text.language)]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=itertools.chain(*texts, ["translate German to English: <s/> denoise"]),
        model_writer=model,
        vocab_size=100,
        hard_vocab_limit=False,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
    )
    cutter = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    scored = [(cutter.id_to_piece(n), cutter.get_score(n)) for n in range(3, len(cutter))]
    return model.getvalue(), scored


def pieces(language=None):
    return [piece for piece, _ in subwords(language)[1]]


def numbered(tokens):
    return {token: number for number, token in enumerate(dict.fromkeys(tokens))}


def write(folder, name, content):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content if type(content) is bytes else json.dumps(content).encode())
    return str(folder / name)


def save(folder, model, tokenizer):
    """Large weights in every place, so that the output depends on each of them."""
    random = torch.Generator().manual_seed(len(folder.name))
    with torch.no_grad():
        for name, weight in [*model.named_parameters(), *model.named_buffers()]:
            if weight.is_floating_point() and "embed_positions" not in name:
                spread = 0.1 if weight.ndim == 1 or "shared" in name else 0.6
                weight.add_(spread * torch.randn(weight.shape, generator=random))
            if "decoder" in name and ("encoder_attn.out" in name or "EncDecAttention.o" in name):
                weight.mul_(3)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def marian(folder, source="de", target="en", codes=(), separate=False):
    hf, raw = import_extra("transformers"), folder.with_name(f"{folder.name}.raw")
    reads, writes = ("de", "en") if source == "de" else ("en", "de")
    ids = numbered(["</s>", "<unk>", *codes, *pieces("de"), *pieces("en"), "<pad>"])
    own = numbered(["</s>", "<unk>", *reversed(list(ids)[2:-1]), "<pad>"])
    tokenizer = hf.MarianTokenizer(
        write(raw, "source.spm", subwords(reads)[0]),
        write(raw, "target.spm", subwords(writes)[0]),
        write(raw, "vocab.json", ids),
        write(raw, "target_vocab.json", own) if separate else None,
        source_lang=source,
        target_lang=target,
        separate_vocabs=separate,
    )
    padding = ids["<pad>"]
    config = hf.MarianConfig(
        vocab_size=len(ids),
        decoder_vocab_size=len(ids),
        pad_token_id=padding,
        decoder_start_token_id=padding,
        eos_token_id=0,
        forced_eos_token_id=None,
        share_encoder_decoder_embeddings=not separate,
        **BART_SHAPE,
    )
    model = hf.MarianMTModel(config)
    model.generation_config.bad_words_ids = [[padding]]
    model.final_logits_bias[0, padding] = 50  # So that the ban matters.
    return save(folder, model, tokenizer)


def mbart(folder, fifty=False, **config):
    hf = import_extra("transformers")
    codes = hf.models.mbart50.tokenization_mbart50.FAIRSEQ_LANGUAGE_CODES
    scored = [(token, 0.0) for token in FAIRSEQ_SPECIALS] + subwords()[1]
    scored += [(token, 0.0) for token in [*codes, "<mask>"]]
    tokenizer = (hf.MBart50Tokenizer if fifty else hf.MBartTokenizer)(vocab=scored)
    config = hf.MBartConfig(
        vocab_size=len(tokenizer), forced_eos_token_id=None, **BART_SHAPE, **config
    )
    return save(folder, hf.MBartForConditionalGeneration(config), tokenizer)


def m2m(folder):
    hf, raw = import_extra("transformers"), folder.with_name(f"{folder.name}.raw")
    ids = numbered([*FAIRSEQ_SPECIALS, *pieces()])
    codes = hf.models.m2m_100.tokenization_m2m_100.FAIRSEQ_LANGUAGE_CODES["m2m100"]
    tokenizer = hf.M2M100Tokenizer(
        write(raw, "vocab.json", ids),
        write(raw, "spm", subwords()[0]),
        extra_special_tokens=[f"__{code}__" for code in codes],
    )
    config = hf.M2M100Config(vocab_size=len(ids) + len(codes), **BART_SHAPE)
    return save(folder, hf.M2M100ForConditionalGeneration(config), tokenizer)


def nllb(folder):
    hf = import_extra("transformers")
    ids = numbered([*FAIRSEQ_SPECIALS, *sorted(set("".join(pieces())))])
    codes = ["deu_Latn", "eng_Latn", "fra_Latn", "zho_Hans", "zho_Hant"]
    tokenizer = hf.NllbTokenizer(vocab=ids, merges=[], extra_special_tokens=codes)
    config = hf.M2M100Config(vocab_size=len(tokenizer), **BART_SHAPE)
    return save(folder, hf.M2M100ForConditionalGeneration(config), tokenizer)


def t5(folder, kind="T5", untied=False, marks=(), **config):
    hf = import_extra("transformers")
    scored = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *subwords()[1]]
    scored += [(mark, 0.0) for mark in marks]
    scored += [(f"<extra_id_{number}>", 0.0) for number in reversed(range(5))]
    rules = import_extra("sentencepiece.sentencepiece_model_pb2").NormalizerSpec.FromString(
        sentencepiece.SentencePieceNormalizer(norm_map=NFKC).serialized_normalizer_spec()
    )
    charsmap = rules.precompiled_charsmap
    tokenizer = hf.T5Tokenizer(vocab=scored, extra_ids=5, _spm_precompiled_charsmap=charsmap)
    config = getattr(hf, f"{kind}Config")(
        vocab_size=len(tokenizer) + 3, decoder_start_token_id=0, **T5_SHAPE, **config
    )
    config.task_specific_params = {
        "translation_de_to_en": {"prefix": "translate German to English: "}
    }
    model = getattr(hf, f"{kind}ForConditionalGeneration")(config)
    if untied:  # transformers ties every T5 that it builds, whatever the config says.
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight))
    return save(folder, model, tokenizer)


def xlm(folder, **config):
    hf, raw = import_extra("transformers"), folder.with_name(f"{folder.name}.raw")
    letters = sorted(set("".join(pieces()) + "ÄäßZ.,!?\"'-") - {"▁"})
    merges = [(a, b + end) for a in "bdlmnr" for b in "aei" for end in ("", "</w>")]
    merges += [("ba", "la</w>"), ("a", "a"), ("ne", "n</w>")]
    specials = ["<s>", "</s>", "<pad>", "<unk>", *(f"<special{n}>" for n in range(10))]
    ids = numbered([*specials, *letters, *(f"{c}</w>" for c in letters), *map("".join, merges)])
    tokenizer = hf.XLMTokenizer(
        write(raw, "vocab.json", ids),
        write(raw, "merges.txt", "".join(f"{a} {b} 7\n" for a, b in merges).encode()),
    )
    shape = {"vocab_size": len(ids), "emb_dim": 16, "n_layers": 2, "n_heads": 2, "n_langs": 3}
    config = hf.XLMConfig(**shape | {"lang2id": {"ar": 0, "de": 1, "en": 2}} | config)
    return save(folder, hf.XLMWithLMHeadModel(config), tokenizer)


MAKERS = {
    "marian": marian,
    "marian-reverse": functools.partial(marian, source="en", target="de"),
    "marian-many": functools.partial(marian, target="mul", codes=[">>eng<<", ">>fra<<"]),
    "marian-separate": functools.partial(marian, separate=True),
    "mbart": mbart,
    "mbart50": functools.partial(mbart, fifty=True, decoder_start_token_id=2),
    "m2m": m2m,
    "nllb": nllb,
    "t5": t5,
    "t5-untied": functools.partial(
        t5, untied=True, tie_word_embeddings=False, feed_forward_proj="gated-gelu"
    ),
    "mt5": functools.partial(t5, kind="MT5"),
    "xlm": xlm,
}


def tiny(name, tmp_path_factory):
    """Made once for a test run. Copy it before changing it."""
    folder = tmp_path_factory.getbasetemp() / "tiny" / name
    if not folder.exists():
        torch.manual_seed(0)
        MAKERS[name](folder)
    return folder
