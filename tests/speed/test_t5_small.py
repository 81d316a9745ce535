"""The real t5-small, English to German, news to medical. The first run downloads 240 MB."""

import itertools

import pytest
from extras import import_extra

import damt_bench
from damt_bench.datasets.readers.lines import read_lines

NAME = "google-t5/t5-small"
# Every so many lines are kept, for the model is slow on a processor.
STRIDES = {
    "news": {"train": 1, "dev": 30, "test": 30},
    "medical": {"train": 1, "dev": 10, "test": 4},
}
SETTINGS = {"adaptation.updates": 100, "decoding.beam": 1, "decoding.precision": "fp32"}


@pytest.fixture(scope="module")
def run(shared, tmp_path_factory):
    import_extra("transformers")
    folder = tmp_path_factory.mktemp("t5")
    for domain, strides in STRIDES.items():
        (copy := folder / "suite" / "de-en" / domain).mkdir(parents=True)
        for (split, stride), language in itertools.product(strides.items(), ("de", "en")):
            (file,) = (shared / "corpora" / "de-en" / domain).glob(f"{split}.{language}*")
            kept = itertools.islice(read_lines(file), 0, None, stride)
            (copy / f"{split}.{language}").write_text("\n".join(kept) + "\n", "utf-8")
    task = {"suite": folder / "suite", "pairs": "en-de", "domains": "news:medical"}
    damt_bench.run(
        methods="finetune", backbone=f"hf:{NAME}", settings=SETTINGS, out=folder / "run", **task
    )
    return folder / "run"


def test_unadapted_is_what_transformers_generates(benchmark, run):
    hf, outputs = import_extra("transformers"), run / "outputs" / "en-de" / "news--medical"
    tokenizer = hf.AutoTokenizer.from_pretrained(NAME)
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(NAME, use_safetensors=True)
    lines = list(read_lines(outputs / "source.txt"))
    ours = dict(zip(lines, read_lines(outputs / "unadapted.1.txt"), strict=True))
    lines.sort(key=len)

    def generate(batch):
        prefixed = [f"translate English to German: {line}" for line in batch]
        given = tokenizer(prefixed, padding=True, return_tensors="pt")
        found = model.generate(**given, max_new_tokens=2 * given.input_ids.shape[1] + 10)
        # `generate` has one length limit for a batch, and we have one for each sentence.
        limits = [
            2 * len(tokenizer(line, add_special_tokens=False).input_ids) + 10 for line in batch
        ]
        cut = [tokens[: limit + 1] for tokens, limit in zip(found, limits, strict=True)]
        return [line.strip() for line in tokenizer.batch_decode(cut, skip_special_tokens=True)]

    theirs = benchmark.pedantic(
        lambda: [line for at in range(0, len(lines), 25) for line in generate(lines[at : at + 25])]
    )
    assert [ours[line] for line in lines] == theirs


def test_training_on_in_domain_pairs_beats_it(benchmark, run):
    outputs = run / "outputs" / "en-de" / "news--medical"
    systems = [outputs / "unadapted.1.txt", outputs / "finetune.1.txt"]
    scores = benchmark.pedantic(damt_bench.compare, (systems, outputs / "reference.txt"))
    print(scores[["system", "bleu", "chrf2", "ter", "low_bleu", "high_bleu", "p_bleu"]])
    assert scores.gain_bleu.iloc[1] > 0
    assert scores.p_bleu.iloc[1] < 0.05
