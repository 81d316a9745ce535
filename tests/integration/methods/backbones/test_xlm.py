import json
import shutil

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
from tiny_models import tiny, xlm

from damt_bench.base.errors import InputError
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.networks.transformer.attention import Layout
from damt_bench.methods.engines.neural.networks.xlm.xlm_vocabulary import (
    XlmTokeniser,
    XlmVocabulary,
)
from damt_bench.planning.presets import resolve_settings

SENTENCE = 'Ärade "bala" maß, aaa nen! Z-ba.'


@pytest.fixture
def folder(tmp_path_factory):
    return tiny("xlm", tmp_path_factory)


@pytest.mark.parametrize(
    ("config", "number"),
    [
        ({}, 1),
        ({"n_langs": 2, "lang2id": None, "max_position_embeddings": 100}, 0),
        ({"n_langs": 1, "lang2id": None}, 0),
    ],
    ids=["named languages", "alphabetical languages", "no languages"],
)
@torch.no_grad()
def test_the_encoder_has_the_states_and_logits_of_transformers(config, number, tmp_path):
    folder = xlm(tmp_path / "xlm", **config)
    theirs = import_extra("transformers").XLMWithLMHeadModel.from_pretrained(folder)
    backbone = value_of(workspace_on(f"xlm:{folder}").pretrained())
    sentences = dev_batch(backbone).source.framed([1], [1])
    tokens = torch.from_numpy(sentences.padded(2))
    expected = theirs(tokens, langs=torch.full_like(tokens, number), output_hidden_states=True)
    states = backbone.model.encode(Layout(sentences, backbone.device), FORWARD)
    close = {"atol": 1e-4, "rtol": 0}
    torch.testing.assert_close(states, expected.hidden_states[-1][tokens != 2], **close)
    logits = backbone.model.output_layer(FORWARD)(states)
    torch.testing.assert_close(logits, expected.logits[tokens != 2], **close)


def test_the_decoder_is_a_copy_but_for_its_attention_to_the_source(folder):
    backbone = value_of(workspace_on(f"xlm:{folder}").pretrained())
    encoder, decoder = backbone.model.encoder.state_dict(), backbone.model.decoder.state_dict()
    assert all(torch.equal(weight, decoder[name]) for name, weight in encoder.items())
    assert all(".cross_" in name for name in decoder.keys() - encoder.keys())
    check_scorer_agrees_with_predict(backbone)


def test_without_pretraining_only_the_vocabulary_and_shape_remain(folder):
    trained, fresh = (
        value_of(workspace_on(f"xlm:{folder}", *layers).pretrained()).model.embedding.weight
        for layers in ([], [{"pretraining": {"objective": "none"}}])
    )
    assert trained.shape == fresh.shape
    assert not torch.equal(trained, fresh)


def test_text_is_cut_as_by_xlm_and_keeps_its_case_and_accents(folder):
    theirs = import_extra("transformers").XLMTokenizer.from_pretrained(
        folder, do_lowercase_and_remove_accent=False
    )
    backbone = value_of(workspace_on(f"xlm:{folder}").pretrained())
    ours, lines = backbone.tokenisers(Route("en", "en"))[0], [SENTENCE, *dev_lines()[1]]
    assert list(ours.encode(lines)) == theirs(lines, add_special_tokens=False)["input_ids"]
    assert ours.decode(ours.encode([SENTENCE, ""])) == [SENTENCE, ""]
    assert backbone.vocabulary.end not in ours.encode(["</s>"]).tokens


@pytest.mark.parametrize("method", ["ibt+back", "dafe"])
def test_methods_run_on_it(method, folder, tmp_path):
    workspace = workspace_on(f"xlm:{folder}", BRIEF, data=small_task(tmp_path))
    system, start = value_of(workspace.system(method)), value_of(workspace.pretrained())
    assert not torch.equal(system.backbone.model.embedding.weight, start.model.embedding.weight)
    assert len(system.translate(dev_lines()[0])) == 6


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"gelu_activation": False}, "config.json, gelu_activation cannot be False"),
        ({"model_type": "xlm-roberta"}, "model_type cannot be 'xlm-roberta'"),
        ({"lang2id": {"en": 0, "ro": 1}}, "knows en, ro, but not de"),
        ({"lang2id": None}, "does not say which its 3 languages are"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused_in_planning(change, reason, folder, tmp_path):
    config = shutil.copytree(folder, tmp_path / "changed") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(InputError, match=reason):
        workspace_on(f"xlm:{config.parent}").system("unadapted")


def test_a_merge_that_the_vocabulary_lacks_is_split_back():
    ids = {"</s>": 1, "<unk>": 3, "a": 6, "b": 7, "ab": 8, "c</w>": 9}
    vocabulary = XlmVocabulary(ids, [("a", "b"), ("ab", "c</w>")])
    assert list(vocabulary.encode(["abc", "abd"])) == [[8, 9], [8, 3]]


@pytest.mark.parametrize(("more", "read"), [("", "Stiinta"), ("ăȘț", "Știință")])
def test_romanian_loses_its_diacritics_if_the_checkpoint_never_saw_them(more, read):
    letters = sorted(set("Stina" + more))
    pieces = ["</s>", "<unk>", *letters, *(f"{letter}</w>" for letter in letters)]
    tokeniser = XlmTokeniser(XlmVocabulary({it: n for n, it in enumerate(pieces)}, []), "ro")
    assert tokeniser.decode(tokeniser.encode(["Știință"])) == [read]


def test_attention_has_xlms_dropout(folder):
    assert resolve_settings("paper").model.attention_dropout == 0.1
    backbone = value_of(workspace_on(f"xlm:{folder}", {"model": {"dropout": 0}}).pretrained())
    assert backbone.model.shape.attention_dropout == 0.1
    for training in (False, True):
        first, second = (backbone.train(training).predict(dev_batch(backbone)) for _ in range(2))
        assert torch.equal(first.logits, second.logits) != training
