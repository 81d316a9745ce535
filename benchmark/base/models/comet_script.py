"""A script that scores with COMET's Python interface. It runs in COMET's own environment.

It reads `request.json` in the working folder and writes `scores.json`. It imports nothing of ours.
"""

import json
from pathlib import Path


def main() -> None:
    import torch
    from comet import load_from_checkpoint
    from huggingface_hub import snapshot_download

    request = json.loads(Path("request.json").read_bytes())
    checkpoint = request["model"]
    if not checkpoint.endswith(".ckpt"):
        checkpoint = str(Path(snapshot_download(checkpoint), "checkpoints", "model.ckpt"))
    model = load_from_checkpoint(checkpoint).eval().half()  # COMET's own command does the same.
    model.set_embedding_cache()
    found = model.predict(
        request["samples"],
        gpus=int(request["gpu"] and torch.cuda.is_available()),
        # On Apple Silicon COMET asks for forked workers, and torch then refuses to have none.
        num_workers=int(torch.backends.mps.is_available()),
        progress_bar=False,
    )
    Path("scores.json").write_text(json.dumps(list(found.scores)), "utf-8")


if __name__ == "__main__":
    main()
