"""The real t5-small, which the first run downloads (240 MB)."""

from dataclasses import replace

import pytest
from backbone_checks import value_of, workspace_on
from extras import import_extra

from damt_bench.datasets.errors import InputError
from damt_bench.datasets.languages import Pair
from damt_bench.testing import fixture_task

NAME = "google-t5/t5-small"
LINES = [
    "Take one tablet twice a day with water.",
    "The dose may be raised to 20 mg if the pain does not ease.",
    "Keep out of the reach of children!",
]


def test_t5_small_translates_as_in_transformers(benchmark):
    hf, data = import_extra("transformers"), replace(fixture_task(), pair=Pair("en", "de"))
    try:
        workspace = workspace_on(f"hf:{NAME}", {"decoding": {"precision": "fp32"}}, data=data)
        step = workspace.system("unadapted")
    except InputError as error:
        if "Hub did not give it" not in str(error):
            raise
        pytest.skip("The Hugging Face Hub cannot be reached")
    outputs = benchmark.pedantic(value_of(step).translate, (LINES,), rounds=3)

    tokenizer = hf.AutoTokenizer.from_pretrained(NAME)
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(NAME, use_safetensors=True)
    prefixed = [f"translate English to German: {line}" for line in LINES]
    given = tokenizer(prefixed, padding=True, return_tensors="pt")
    found = model.generate(**given, max_new_tokens=100)
    assert outputs == tokenizer.batch_decode(found, skip_special_tokens=True)
