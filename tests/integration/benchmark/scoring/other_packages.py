"""Run in COMET's environment: makes a tiny model, and scores with both packages' Python."""

import json
import sys
from pathlib import Path

import bert_score
import pytorch_lightning
import torch
import transformers
import yaml
from comet import load_from_checkpoint
from comet.models import RegressionMetric

sources, outputs, references = json.loads(sys.argv[1])
torch.manual_seed(0)
encoder = str(Path("encoder").resolve())
tokenizer = transformers.AutoTokenizer.from_pretrained("FacebookAI/xlm-roberta-base")
shape = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
config = transformers.XLMRobertaConfig(
    len(tokenizer), num_hidden_layers=2, max_position_embeddings=514, initializer_range=0.5, **shape
)
for part in (tokenizer, transformers.XLMRobertaModel(config)):
    part.save_pretrained(encoder)
model = RegressionMetric(pretrained_model=encoder, hidden_sizes=[8])
checkpoint = Path("tiny/checkpoints/model.ckpt")
checkpoint.parent.mkdir(parents=True)
saved = {"state_dict": model.state_dict(), "hyper_parameters": dict(model.hparams)}
torch.save(saved | {"pytorch-lightning_version": pytorch_lightning.__version__}, checkpoint)
Path("tiny/hparams.yaml").write_text(yaml.safe_dump(dict(model.hparams)))

rows = zip(sources, outputs, references, strict=True)
samples = [{"src": a, "mt": " ".join(b.split()), "ref": c} for a, b, c in rows]
comet = load_from_checkpoint(str(checkpoint)).predict(samples, gpus=0, num_workers=0).scores
*_, f1 = bert_score.score(
    outputs, references, model_type="google-bert/bert-base-multilingual-cased", num_layers=9
)
Path("theirs.json").write_text(json.dumps({"comet": comet, "bertscore": f1.tolist()}))
