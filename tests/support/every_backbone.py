"""A small random model of each architecture, made without a network."""

import torch
from backbone_checks import value_of, workspace_on
from random_backbones import random_backbone
from tiny_models import MAKERS

OUR_OWN = ["pre-norm", "post-norm", "rnn"]
NAMES = [*OUR_OWN, "xlm", "marian", "mbart", "m2m", "nllb", "t5", "mt5"]


def build(name, folder):
    if name in ("pre-norm", "post-norm"):
        return random_backbone(style="pre-norm" if name == "pre-norm" else "xlm")
    if name == "rnn":
        return value_of(workspace_on("rnn", {"pretraining": {"objective": "none"}}).pretrained())
    torch.manual_seed(0)
    made = MAKERS[name](folder / name)
    return value_of(workspace_on(f"{'xlm' if name == 'xlm' else 'hf'}:{made}").pretrained())
