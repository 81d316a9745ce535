"""eole and CTranslate2, run in the peers' own environment. Sentences are subword numbers.

`train` prints a point of its learning curve, and goes on when it is sent a line.
`generate` prints the speeds of a trained model.
"""

import json
import sys
import time
from pathlib import Path

import ctranslate2
import torch
from ctranslate2.converters.eole_ct2 import EoleConverter
from eole import train_single, trainer
from eole.config.run import PredictConfig, TrainConfig
from eole.inference_engine import InferenceEnginePY

BATCH_TOKENS = (1024, 4096, 16384)


def tell(**figures):
    print("FIGURES", json.dumps(figures), flush=True)


def engine_for(model, beam, batch_tokens, precision="fp32"):
    return InferenceEnginePY(
        PredictConfig(
            model_path=str(model),
            src="unused",
            beam_size=beam,
            top_k=1,
            batch_type="tokens",
            batch_size=batch_tokens,
            max_length_ratio=2.0,
            compute_dtype=precision,
            self_attn_backend="pytorch",
        )
    )


def eole_outputs(engine, lines):
    return [best[0] for best in engine.infer_list(lines)[2]]


def train_config(data, folder, asked):
    shape = asked["shape"]
    return TrainConfig(
        seed=1,
        report_every=10**6,
        share_vocab=True,
        src_vocab=str(data / "vocabulary"),
        data={"pairs": {"path_src": str(data / "source"), "path_tgt": str(data / "target")}},
        model={
            "architecture": "transformer",
            "encoder": {"layers": shape["encoder_layers"]},
            "decoder": {"layers": shape["decoder_layers"]},
            "hidden_size": shape["width"],
            "transformer_ff": shape["feed_forward"],
            "heads": shape["heads"],
            "share_embeddings": True,
            "share_decoder_embeddings": True,
            "embeddings": {
                "word_vec_size": shape["width"],
                "position_encoding_type": "SinusoidalInterleaved",
            },
        },
        training={
            "model_path": str(folder),
            "keep_checkpoint": 1,
            "save_checkpoint_steps": 0,
            "num_workers": 0,
            "bucket_size": 32768,
            "batch_type": "tokens",
            "batch_size": asked["batch_size"],
            "normalization": "tokens",
            "optim": asked["optimiser"],
            "adam_beta2": 0.98,
            "weight_decay": 0.1,
            "decay_method": "noam",
            "warmup_steps": asked["warmup"],
            # Noam's factor, such that the rate peaks at the one asked for.
            "learning_rate": asked["rate"] * (shape["width"] * asked["warmup"]) ** 0.5,
            "max_grad_norm": 0,
            "param_init_method": "xavier_uniform",
            "dropout": [0.0],
            "attention_dropout": [0.0],
            "label_smoothing": 0.1,
            "log_attention_entropy": False,
            "compute_dtype": asked["precision"],
            "self_attn_backend": "pytorch",
        },
    )


def train(data, folder, asked):
    dev, one_update = (data / "dev").read_text().splitlines(), trainer.Trainer._train_step
    counts = {"seconds": 0.0, "tokens": 0}
    since = None

    def counted_update(self, batches, *rest, step):
        nonlocal since
        since = since or time.process_time()
        one_update(self, batches, *rest, step=step)
        padding = self.train_loss.padding_idx
        counts["tokens"] += sum(int((batch["tgt"][:, 1:] != padding).sum()) for batch in batches)
        if step % asked["every"] == 0:
            counts["seconds"] += time.process_time() - since
            self.model_saver.save(step)
            outputs = eole_outputs(engine_for(folder, 1, 4096), dev) if asked["scored"] else []
            tell(**counts, updates=step, outputs=outputs)
            if not sys.stdin.readline():
                sys.exit()
            since = time.process_time()

    trainer.Trainer._train_step = counted_update
    train_single.main(train_config(data, folder, asked), device_id=-1)


def tokens_a_second(translate):
    began = time.process_time()
    outputs = translate()
    return sum(len(output) + 1 for output in outputs) / (time.process_time() - began)


def generate(data, folder, asked):
    lines = (data / "generate").read_text().splitlines()
    compiled = folder.with_name("ctranslate2")
    EoleConverter(str(folder)).convert(str(compiled), force=True)

    def with_eole(beam, tokens, precision):
        engine = engine_for(folder, beam, tokens, precision)
        return tokens_a_second(lambda: [line.split() for line in eole_outputs(engine, lines)])

    def with_ctranslate2(beam, tokens, kind):
        model = ctranslate2.Translator(str(compiled), compute_type=kind, intra_threads=1)
        search = {"beam_size": beam, "batch_type": "tokens", "max_batch_size": tokens}
        words = [line.split() for line in lines]
        return tokens_a_second(
            lambda: [found.hypotheses[0] for found in model.translate_batch(words, **search)]
        )

    kinds = [kind for kind in ctranslate2.get_supported_compute_types("cpu") if "int" not in kind]
    peers = {"eole": (with_eole, asked["precisions"]), "ctranslate2": (with_ctranslate2, kinds)}
    tell(
        **{
            f"{name}, beam {beam}": max(
                measure(beam, tokens // beam, kind) for tokens in BATCH_TOKENS for kind in floats
            )
            for name, (measure, floats) in peers.items()
            for beam in (1, 5)
        }
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    work, data, folder, asked = sys.argv[1:]
    {"train": train, "generate": generate}[work](Path(data), Path(folder), json.loads(asked))
