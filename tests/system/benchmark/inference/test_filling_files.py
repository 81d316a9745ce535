import re
import shutil
import subprocess
import threading
from pathlib import Path

import polib
import pytest
from function_system import Function
from lxml import etree

import damt_bench
from damt_bench.base.segments import Flag
from damt_bench.datasets.text.languages import Pair
from damt_bench.inference import translator
from damt_bench.inference.memory_files import read_memory
from damt_bench.results.stored_systems import StoredSystem

HEADER = 'msgid ""\nmsgstr ""\n"Content-Type: text/plain; charset={}\\n"\n"Plural-Forms: {}\\n"\n\n'
TWO_FORMS = HEADER.format("UTF-8", "nplurals=2; plural=(n != 1);")
CATALOGUE = r"""#, fuzzy
#~ msgid "gone"
#~ msgstr "weg"

#. A note.
#: a.c:1
#, c-format
msgid ""
"  open \"%s\"\n"
"now\n"
msgstr ""

msgctxt "menu"
msgid "_close"
msgstr ""

msgid   "done"
msgstr  "fertig"

#| msgid "old"
msgid "one line"
msgid_plural "%d rows"
msgstr[0] ""
msgstr[1] ""
"""
FILLED = r"""#, fuzzy
#~ msgid "gone"
#~ msgstr "weg"

# damt-bench: from the model; spans-restored: REASON
#. A note.
#: a.c:1
#, fuzzy, c-format
msgid ""
"  open \"%s\"\n"
"now\n"
msgstr ""
"  öpen \"%s\"\n"
"nöw\n"

# damt-bench: from the model
#, fuzzy
msgctxt "menu"
msgid "_close"
msgstr "_clöse"

msgid   "done"
msgstr  "fertig"

# damt-bench: from the model; spans-restored: REASON
#, fuzzy
#| msgid "old"
msgid "one line"
msgid_plural "%d rows"
msgstr[0] "öne line"
msgstr[1] "%d röws"
""".replace("REASON", "a tag, placeholder or other protected span was put back, so check its place")


@pytest.fixture(autouse=True)
def model(monkeypatch, tmp_path):
    """Stand in for a stored English-German model, which writes ö for o and loses % and <."""
    system = Function(lambda line: line.replace("o", "ö"), blind="%<")
    stored = [StoredSystem(system, Pair("en", "de"), True, "d")]
    monkeypatch.setattr(translator, "open_system", lambda *_: stored[0])
    monkeypatch.chdir(tmp_path)
    return stored


def filled(cli, name, content, *flags):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    to = Path(f"out{Path(name).suffix.removesuffix('t')}")
    outcome = cli("translate", "model", name, "--to", to, *flags)
    assert outcome.code == 0, outcome.err
    return to.read_bytes(), outcome


def accepted_by_msgfmt(path):
    if not shutil.which("msgfmt"):
        pytest.skip("gettext is not installed")
    done = subprocess.run(["msgfmt", "-c", "--use-fuzzy", path], capture_output=True, text=True)
    return done.returncode == 0


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_catalogue_gains_translations_marks_and_notes_and_nothing_else(newline, cli):
    written, outcome = filled(cli, "a.po", (TWO_FORMS + CATALOGUE).replace("\n", newline))
    assert written.decode() == (TWO_FORMS + FILLED).replace("\n", newline)
    assert "a.po, line 13: a tag" in outcome.err
    assert "translated already: 1" in outcome.out
    assert accepted_by_msgfmt("out.po")


def test_a_template_gets_a_charset_and_the_plural_forms_of_its_language(cli, model):
    model[0] = StoredSystem(model[0].system, Pair("en", "ru"), True, "d")
    header = HEADER.format("CHARSET", "nplurals=INTEGER; plural=EXPRESSION;")
    filled(cli, "a.pot", header + CATALOGUE.replace("#| msgid", "#, c-format\n#| msgid"))
    # The first form serves 21 too, so it cannot be "one line".
    assert polib.pofile("out.po").find("one line").msgstr_plural == dict.fromkeys(
        range(3), "%d röws"
    )
    assert accepted_by_msgfmt("out.po")


@pytest.mark.parametrize(
    ("charset", "entry", "reason"),
    [
        ("ASCII", 'msgid "open"', "msgconv"),
        ("UTF-8", '#, c-format\nmsgid "wait % d s"', "format directives"),
        ("UTF-8", 'msgid "silent"', "no translation"),
    ],
)
def test_a_translation_that_would_break_the_catalogue_is_left_out(
    charset, entry, reason, cli, model
):
    model[0].system.blind = set()
    model[0].system.function = {"open": "öffnen", "wait % d s": "warte", "silent": ""}.get
    content = HEADER.format(charset, "nplurals=1; plural=0;") + entry + '\nmsgstr ""\n'
    written, outcome = filled(cli, "a.po", content)
    assert written.decode() == content
    assert reason in outcome.err
    assert "left empty: 1" in outcome.out


def test_the_memory_answers_before_the_model_and_is_named(cli, model):
    Path("memory.po").write_text(TWO_FORMS + 'msgid "_close"\nmsgstr "_Zu"\n')
    written, outcome = filled(cli, "a.po", TWO_FORMS + CATALOGUE, "--memory", "memory.po")
    assert b'# damt-bench: from the memory (100% match)\n#, fuzzy\nmsgctxt "menu"' in written
    assert polib.pofile("out.po").find("_close").msgstr == "_Zu"
    assert "1 from the memory, 2 from the model" in outcome.out
    assert "close" not in [segment.text for segment in model[0].system.asked]


XLIFF_1 = """<?xml version='1.0' encoding='ENCODING'?>
<!-- <source> -->
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file original='a>b' source-language="en-US" target-language="de" datatype="plaintext"><body>
  <trans-unit id="1">
    <source>to <g id="1">go <mrk mtype="protected">o</mrk></g> &amp; <ph>%s</ph></source>[
    <target STATE>tö <g id="1">gö <mrk mtype="protected">o</mrk></g> &amp; <ph>%s</ph></target>
    <note from="damt-bench">NOTE</note>]
    <note>Short.</note>
  </trans-unit>
  <group translate="no"><trans-unit id="2"><source>no</source></trans-unit></group>
  <trans-unit id="3"><source>on</source><target state="new">mine</target></trans-unit>
  <trans-unit id="4"><source>so</source><seg-source><mrk mtype="seg" mid="1">so</mrk> </seg-source>\
{<target id="t" state='new'/>}[<target id="t" STATE><mrk mtype="seg" mid="1">sö</mrk> \
</target><note from="damt-bench">from the model</note>]</trans-unit>
</body></file></xliff>
"""
XLIFF_2 = """<?xml version="1.0" encoding="ENCODING"?>
<x:xliff xmlns:x="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"[ trgLang="de"]>
<x:file id="f"><x:unit id="1">
  [<x:notes><x:note category="damt-bench">NOTE</x:note></x:notes>
  ]<x:segment[ state="initial" subState="damt-bench:needs-review"]><x:source>do <x:pc id="1">so\
</x:pc> <x:sc id="2"/>to<x:ec startRef="2"/> <x:ph id="3"/></x:source>[<x:target>dö <x:pc id="1">sö\
</x:pc> <x:sc id="2"/>tö<x:ec startRef="2"/> <x:ph id="3"/></x:target>]</x:segment>
  <x:segment state="translated"><x:source>on</x:source><x:target>an</x:target></x:segment>
</x:unit><x:unit id="2" translate="no"><x:segment><x:source>no</x:source></x:segment></x:unit>
</x:file></x:xliff>
"""


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "ISO-8859-1"])
@pytest.mark.parametrize("marked", [XLIFF_1, XLIFF_2], ids=["1.2", "2.0"])
def test_xliff_gains_targets_states_and_notes_and_nothing_else(marked, encoding, cli):
    """Square brackets hold what is added, and braces what is taken away."""
    marked = marked.replace("ENCODING", encoding).replace("NOTE", FILLED.splitlines()[4][14:])
    marked = marked.replace(
        "STATE", 'state="needs-review-translation" state-qualifier="mt-suggestion"'
    )
    before, after = (
        re.sub(r"[][{}]", "", re.sub(dropped, "", marked)).encode(encoding)
        for dropped in (r"\[[^]]*]", r"\{[^}]*}")
    )
    written, _ = filled(cli, "a.xlf", before)
    assert written.decode(encoding) == after.decode(encoding)
    assert etree.fromstring(written) is not None


def test_a_filled_file_is_no_memory_until_it_is_reviewed(cli):
    filled(cli, "a.xlf", re.sub(r"\[[^]]*]", "", XLIFF_2).replace("ENCODING", "UTF-8"))
    assert read_memory(Path("out.xlf"), Pair("en", "de")) == [("on", "an")]


@pytest.mark.parametrize(
    ("name", "content", "to", "said"),
    [
        ("a.po", TWO_FORMS, "a.po", "is the input"),
        ("a.po", TWO_FORMS, "other.po", "exists already"),
        ("a.po", TWO_FORMS, "b.mo", "ending .po"),
        ("a.docx", "PK", "b.docx", "only gettext"),
        ("a.po", TWO_FORMS + 'msgid "a\nmsgstr ""', "b.po", "line 6"),
        ("a.po", 'msgid ""\nmsgstr "Language: fr\\n"', "b.po", "names fr"),
        ("a.xlf", "<xliff>\n<file>", "b.xlf", "line 2"),
        ("a.xlf", '<!DOCTYPE xliff [<!ENTITY a "b">]><xliff>&a;</xliff>', "b.xlf", "DTD"),
        ("a.xml", "<resources/>", "b.xml", "not XLIFF"),
    ],
)
def test_a_file_that_cannot_be_filled_is_refused_and_nothing_is_written(
    name, content, to, said, cli
):
    for path in (name, "other.po"):
        Path(path).write_text(content)
    outcome = cli("translate", "model", name, "--to", to)
    assert (outcome.code, said in " ".join(outcome.err.split())) == (2, True), outcome.err
    assert {path.read_text() for path in Path().iterdir()} == {content}


@pytest.mark.parametrize(
    "content",
    [
        *(f"# A comment.\n{TWO_FORMS}", XLIFF_1, "<!DOCTYPE html>\n<p>a</p>", "%PDF-1.4\n"),
        *('{\n  "a": "b"\n}', "1\n00:00:01,000 --> 00:00:02,000\nHi", "# A\na.b=Open\nc=Go\n"),
    ],
)
def test_a_document_on_standard_input_is_refused_with_the_cure(content, translate):
    outcome = translate(content, "model")
    assert (outcome.code, outcome.out, "--to" in outcome.err) == (2, "", True)


def test_flagged_lines_are_named_and_flags_reach_the_segments(translate, model):
    Path("memory.tsv").write_text("en\tde\nGood morning\tGuten Morgen\n")
    text = "{name} too\n  to do \n\ngood morning!\nnow Foo\n"
    outcome = translate(text, "model", "--memory=memory.tsv", "--keep=F\\w+", "--domain=law")
    assert outcome.out == "{name} töö\n  tö dö \n\nGuten Morgen\nnöw Foo\n"
    assert re.findall(r"Line (\d)", outcome.err) == ["4", "5"]
    assert {segment.domain for segment in model[0].system.asked} == {"law"}
    assert "Guten" not in translate(text, "model", "--memory=memory.tsv", "--min-match=100").out


@pytest.mark.parametrize("flag", ["--keep=(", "--memory=absent.tmx", "--min-match=10", "--to=a.po"])
def test_a_wrong_flag_is_named(flag, translate):
    outcome = translate("a\n", "model", flag)
    assert (outcome.code, flag.partition("=")[0] in outcome.err) == (2, True)


def test_threads_get_their_own_lines_and_flags():
    system, results = damt_bench.load_system("model"), {}

    def work(text):
        results[text] = {
            (line.text, line.flags) for _ in range(20) for line in system.decode([text])
        }

    threads = [threading.Thread(target=work, args=[text]) for text in ("go %s", "so\tto\n")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {
        "go %s": {("gö %s", frozenset({Flag.SPANS_RESTORED}))},
        "so\tto\n": {("sö\ttö\n", frozenset())},
    }
