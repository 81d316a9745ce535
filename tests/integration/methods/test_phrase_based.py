import itertools
import json
import random
from dataclasses import replace

import pytest
import sacrebleu

from damt_bench.base.context import StepContext, StepError, running
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.base.stored_values import load_value
from damt_bench.datasets.task_data import HeldOut, Resource
from damt_bench.datasets.text.languages import Pair
from damt_bench.execution.evaluation import evaluate
from damt_bench.execution.step_store import StepStore
from damt_bench.methods.core.step import Given, ancestry, replace_steps
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.phrase.tokenised_text import TokenisedText
from damt_bench.methods.phrase_based import selection_steps, tuning_steps
from damt_bench.methods.phrase_based import table_steps as training_steps
from damt_bench.methods.phrase_based.phrase_system import PhraseSystem
from damt_bench.methods.systems.system import EXPORTED, OWN_FORMAT
from damt_bench.metrics.criterion import Judge
from damt_bench.planning.presets import resolve_settings
from damt_bench.testing import fixture_task

TABLE_METHODS = ["pb-loglinear", "pb-fillup", "pb-linear2", "pb-linear-n", "pb-select"]
LANGUAGE_METHODS = ["pb-lm-linear", "pb-lm-loglinear", "pb-lm-select"]


@pytest.fixture(scope="module")
def task():
    return fixture_task()


def step(task, name, seed=1, **options):
    return Workspace(task, resolve_settings("smoke"), seed).system(name, **options)


@pytest.fixture
def system(cache, task):
    def build(name, data=task, **options):
        return evaluate(step(data, name, **options), StepStore(cache))

    return build


def bleu(system, held_out):
    outputs = system.translate(list(held_out.pairs.source))
    return sacrebleu.corpus_bleu(outputs, [list(held_out.pairs.target)], force=True).score


def parallel(pairs, folder, language="en"):
    source, target = zip(*pairs, strict=True)
    return Parallel(Text.write(source, "de", folder), Text.write(target, language, folder))


def notes_of(target, function, cache):
    """What one of the steps on the way to `target` tells the report."""
    (found,) = [each for each in ancestry([target]) if each.function is function]
    with running(StepContext(cache, seed=1, threads=1)) as context:
        function(*replace_steps(found.inputs, lambda parent: value_of(parent, cache)))
    return context.notes


def value_of(parent, cache):
    return parent.value if isinstance(parent, Given) else evaluate(parent, StepStore(cache))


def test_in_domain_pairs_are_what_translates_the_in_domain(system, task):
    out, concatenated = (bleu(system(name), task.in_test) for name in ("pb-out", "pb-concat"))
    assert concatenated > max(out + 15, 70)
    assert bleu(system("pb-in"), task.out_test) < bleu(system("pb-out"), task.out_test) - 15


def test_single_domain_systems_read_nothing_of_the_other_domain(task):
    assert step(task, "pb-in").reads == {
        Resource.IN_PARALLEL,
        Resource.IN_MONO_TARGET,
        Resource.IN_DEV,
    }
    assert step(task, "pb-out").reads == {Resource.OUT_PARALLEL, Resource.OUT_MONO, Resource.IN_DEV}


@pytest.mark.parametrize("name", TABLE_METHODS + LANGUAGE_METHODS)
def test_a_method_changes_one_thing_in_concatenation(task, name):
    changed, usual = (step(task, each).inputs for each in (name, "pb-concat"))
    same_tables = changed[0].key == usual[0].key
    same_language = [s.key for s in changed[1].values()] == [s.key for s in usual[1].values()]
    assert (same_tables, same_language) == (name in LANGUAGE_METHODS, name in TABLE_METHODS)


def test_seeds_share_all_but_tuning(task):
    first, second = ({s.key for s in ancestry([step(task, "pb-fillup", seed)])} for seed in (1, 2))
    assert len(first - second) == 1


def test_each_pooled_domain_has_a_table_and_the_in_domain_weighs_most(system, task, cache):
    tables = system("pb-linear-n").model.translation.tables
    assert list(tables) == ["in", "out (market)", "out (harbour)"]
    whole = system("pb-concat").model.translation.tables["all"]
    assert sum(table.counts.sum() for table in tables.values()) == whole.counts.sum()
    notes = notes_of(step(task, "pb-linear-n"), training_steps.combine_tables, cache)
    weights = notes["table weights, p(s|t)"]
    assert weights["in"] == 1 > max(weights["out (market)"], weights["out (harbour)"])


def test_options_change_the_combination(system):
    usual = system("pb-linear2").model.translation
    other = system("pb-linear2", interpolate="probabilities", fill_up_reordering=True)
    assert (usual.mode, len(usual.reordering)) == ("counts", 1)
    reordering = other.model.translation.reordering
    assert other.model.translation.mode == "probabilities"
    assert list(map(len, reordering)) == list(map(len, usual.tables.values()))


def test_the_language_model_mixture_favours_the_in_domain(task, cache):
    notes = notes_of(step(task, "pb-lm-linear"), training_steps.mix_languages, cache)
    assert notes["language model weights"]["in"] > 0.8


def test_the_pool_is_read_by_selection_alone_and_only_on_request(system, task, cache, tmp_path):
    with pytest.raises(InputError, match="selection_pool"):
        step(task, "pb-select", pool=True)
    hidden = [(f"{source} Xyz", f"{target} Zyx") for source, target in task.in_parallel_all][-300:]
    pooled = replace(task, selection_pool=parallel(hidden, tmp_path))
    for name in ("pb-concat", "pb-select", "pb-lm-select", "pb-best"):
        assert step(pooled, name).key == step(task, name).key
    assert Resource.SELECTION_POOL in step(pooled, "pb-best", variants=True).reads
    assert system("pb-select", pooled, pool=True).translate(["Xyz"]) == ["Zyx"]
    language = system("pb-lm-select", pooled, pool=True).model.language
    assert "Zyx" in language["selected"].vocabulary.words

    notes = notes_of(step(pooled, "pb-select", pool=True), selection_steps.select_pairs, cache)
    assert notes["cut"] == min(notes["cut_curve"], key=lambda point: point[1])[0] < 1
    assert notes["pairs"]["pool"] == len(task.out_parallel) + 300


def test_best_joins_the_two_winners_on_dev(system, task):
    assert step(task, "pb-best").trials == 8
    tables, language = (
        max(map(system, names), key=lambda each: each.dev_bleu).model
        for names in (TABLE_METHODS, LANGUAGE_METHODS)
    )
    best = system("pb-best").model
    assert best.translation.features == tables.translation.features
    assert best.translation.weights == tables.translation.weights
    assert list(best.language) == list(language.language)


def test_tuning_reports_the_dev_bleu_that_the_system_gets(system, task, cache):
    notes = notes_of(step(task, "pb-out"), tuning_steps.tune_system, cache)
    tuned = system("pb-out")
    assert bleu(tuned, task.in_dev) == notes["dev BLEU"]["tuned"] == tuned.dev_bleu
    assert tuned.dev_bleu >= notes["dev BLEU"]["start weights"]
    assert notes["feature weights"] == tuned.weights
    assert 10 < notes["out-of-vocabulary dev tokens (%)"]["source"] < 60


@pytest.mark.parametrize("name", ["pb-in", "pb-linear2"])
def test_an_export_translates_alike_and_holds_no_running_text(system, task, name, tmp_path):
    trained = system(name)
    trained.export(OWN_FORMAT, tmp_path)
    exported, sources = load_value(tmp_path / EXPORTED), list(task.in_test.pairs.source)[:40]
    assert exported.translate(sources) == trained.translate(sources)
    assert exported.holds_memory()

    sentences = list(map(trained.text.prepare, task.in_parallel.source))

    def neighbours_in(texts):
        running = " ".join(text.vocabulary[word] for text in texts for word in text.words)
        return sum(" ".join(two) in running for two in itertools.pairwise(sentences))

    assert neighbours_in([TokenisedText.of(sentences)]) > 700
    # The first was only saved and loaded, as it would be inside another system's export.
    for model in (trained.model, exported.model):
        tables = [*model.translation.tables.values(), *model.translation.reordering]
        assert neighbours_in([table.sources.text for table in tables]) == 0


def test_awkward_lines_are_translated(system, task):
    words = " ".join(task.in_test.pairs.source).split()
    lines = ["", "\x01", "Zzyzx | <b> & co", " ".join(words[:500]), " ".join(words * 2)]
    blank, control, unknown, *long = system("pb-concat").translate(lines)
    assert (blank, control) == ("", "")
    assert sorted(unknown.lower().replace(" ", "")) == sorted("zzyzx|<b>&co")
    for source, output in zip(lines[3:], long, strict=True):
        assert len(output.split()) == pytest.approx(len(source.split()), rel=0.2)


def test_each_sentence_of_a_line_is_translated_alone(system, task):
    trained = system("pb-in")
    sentences = [f"{line.capitalize().rstrip('.')}." for line in task.in_test.pairs.source][:30]
    assert trained.translate([" ".join(sentences)]) == [" ".join(trained.translate(sentences))]


def with_only(task, pairs, folder, language="en"):
    text = parallel(pairs, folder, language)
    everywhere = dict.fromkeys(["in_parallel", "out_parallel"], text)
    everywhere |= dict.fromkeys(["in_mono_target", "out_mono_target"], text.target)
    return replace(task, **everywhere, pair=Pair("de", language), in_dev=HeldOut(text))


@pytest.mark.parametrize(
    "pairs",
    [
        [("ein Haus", "a house"), ("ein Buch", "a book"), ("das Haus", "the house"), ("", "")],
        [("ein Haus", "a house")] * 20,
    ],
)
def test_four_lines_or_one_line_repeated_train_every_method(system, task, pairs, tmp_path):
    assert system("pb-best", with_only(task, pairs, tmp_path)).translate(["ein Haus"]) == [
        "a house"
    ]


def test_text_that_is_all_too_long_is_refused_with_the_cure(system, task, tmp_path):
    with pytest.raises(StepError, match=r"phrase\.max_sentence"):
        system("pb-in", with_only(task, [("Wort " * 1001, "word " * 1001)], tmp_path))


def test_long_pairs_are_aligned_and_the_rest_is_counted(tmp_path):
    pairs = [("Wort " * 150, "字 " * 300), ("Haus", ""), ("Wort " * 1001, "字"), ("Haus", "房")]
    limit = resolve_settings("quick").phrase.max_sentence
    with running(StepContext(tmp_path, threads=1)) as context:
        alignment, _ = training_steps.align_words([parallel(pairs, tmp_path)], limit)
    assert alignment.target.lengths.tolist() == [300, 1]
    assert [warning[:37] for warning in context.warnings] == [
        "2 of 4 training pairs give no phrases"
    ]


GERMAN = [
    ["Der Arzt", "Der Koch", "Der Gast", "Der Bauer"],
    [" sucht", " liest", " ignoriert"],
    [" „Speichern“", " „Öffnen“", " Annas Brief", " Seite 3–5", " 5 %", " Git", " Vim", " %s"],
    [" heute.", " oft?", " dort …"],
]
TRANSLATED = {
    "en": [
        ["The doctor", "The cook", "The guest", "The farmer"],
        [" seeks", " reads", " doesn’t see"],
        [" “Save”", " “Open”", " Anna’s letter", " page 3–5", " 5%", " Git", " Vim", " %s"],
        [" today.", " often?", " there…"],
    ],
    "fr": [
        ["Le médecin", "Le cuisinier", "L’invité", "Le paysan"],
        [" cherche", " lit", " n’écoute pas"],
        [
            *(" «\xa0Garder\xa0»", " « Ouvrir »", " l’avis d’Anna", " la page 3–5", " 5\u202f%"),
            *(" Git", " Vim", " %s"),
        ],
        [" aujourd’hui.", " souvent\u202f?", " là…"],
    ],
    "zh": [
        ["医生", "厨师", "客人", "农民"],
        ["寻找", "阅读", "忽略"],
        ["“保存”", "“打开”", "安娜的信", "第3–5页", "5%", " Git ", " Vim ", " %s "],
        ["今天。", "经常？", "那里……"],
    ],
}


@pytest.fixture(scope="module", params=TRANSLATED)
def typeset(request, task, tmp_path_factory):
    """A system, and new mixes of the phrases that it was trained on."""
    sides = (map("".join, itertools.product(*each)) for each in (GERMAN, TRANSLATED[request.param]))
    pairs, folder = list(zip(*sides, strict=True)), tmp_path_factory.mktemp("typeset")
    random.Random(1).shuffle(pairs)
    data = with_only(task, pairs[30:], folder, request.param)
    data = replace(data, in_dev=HeldOut(parallel(pairs[30:70], folder, request.param)))
    return evaluate(step(data, "pb-in"), StepStore(folder)), pairs[:30]


def test_output_is_spaced_as_the_training_text(typeset):
    system, pairs = typeset
    assert system.translate([source for source, _ in pairs]) == [target for _, target in pairs]
    assert system.dev_bleu == pytest.approx(100)


@pytest.mark.parametrize(
    "text",
    ["https://example.org/Der?Koch=sucht&x=1", "der.koch@example.org", "/usr/Koch", "{Gast}"],
)
def test_addresses_and_placeholders_come_through(typeset, text):
    known, new = typeset[0].translate([f"Der Koch sucht {each} heute." for each in ("%s", text)])
    assert new == known.replace("%s", text)


def test_a_placeholder_is_kept_whatever_the_table_says(system, task, tmp_path):
    pairs = [("öffne %s", "open %d"), ("öffne", "open"), ("%s", "it"), ("lies", "read {0}")] * 5
    outputs = system("pb-in", with_only(task, pairs, tmp_path)).translate(["öffne %s", "lies"])
    assert outputs[0] == "open %s"
    assert "{0}" not in outputs[1]


def test_a_stored_system_says_how_it_processes_text(typeset, tmp_path):
    def stored_as(version):
        fields["text_version"] = version
        if version is None:
            del fields["text_version"], fields["spacing"]
        (tmp_path / "value.json").write_text(json.dumps(index))
        return PhraseSystem.load(tmp_path)

    system, pairs = typeset
    system.save(tmp_path)
    index = json.loads((tmp_path / "value.json").read_bytes())
    fields, sources = index["value"]["dict"], [source for source, _ in pairs]
    assert stored_as(2).translate(sources) == system.translate(sources)
    with pytest.raises(InputError, match="newer"):
        stored_as(3)
    assert stored_as(None).text.prepare("xy’s & z") == "xy ’ s &amp; z"


@pytest.mark.parametrize(
    ("language", "output", "reference"),
    [
        ("en", "It doesn’t cost $3.50, (a-b) 3-5 &amp; x.", "It doesn’t cost $3.50 , (a-b) 3 & x."),
        ("zh", "每天服用 Git 一片，不要超过3.5克。", "每天服用Git两片，不要超过3.5克。"),
        ("ja", "この薬はGitで毎日飲む。", "この薬はGitで毎晩飲む。"),
        ("ro", "Aceşti ani şi acele ţări mari", "Acești ani și acele țări mici"),
    ],
)
def test_tuning_counts_the_words_that_the_tables_count(language, output, reference, tmp_path):
    ours, theirs = (" ".join(tuning_steps.bleu_splitter(language)(x)) for x in (output, reference))
    score = sacrebleu.corpus_bleu([ours], [[theirs]], tokenize="none", force=True).score
    text = Text.write([reference], language, tmp_path)
    assert 30 < score == Judge(Parallel(text, text)).score([output]) < 100
