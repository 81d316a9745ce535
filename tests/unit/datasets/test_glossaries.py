"""Term bases and tables of terms, with their statuses and synonyms."""

import pytest
from sample_data import DE_EN, workbook, write

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.glossaries import read_glossary
from damt_bench.datasets.readers.rows import Findings
from damt_bench.datasets.text.languages import Pair

EN_DE = DE_EN.reversed()
STATUS = '<termNote type="administrativeStatus">{}Term-admn-sts</termNote>'
VALVE = [("valve", "Ventil")]


@pytest.fixture
def read(tmp_path):
    def entries(name, content, pair=EN_DE):
        findings = Findings()
        return read_glossary(
            write(tmp_path / name, content), pair, None, findings
        ), findings.skipped

    return entries


def term(text, fields=""):
    return f"<tig><term>{text}</term>{fields}</tig>"


def tbx(english, german, of_concept=""):
    return (
        f'<martif><text><body><termEntry>{of_concept}<langSet xml:lang="en-GB">{english}</langSet>'
        f'<langSet xml:lang="de">{german}</langSet></termEntry></body></text></martif>'
    )


@pytest.mark.parametrize(
    "forbidden",
    [
        term("Klappe", STATUS.format("deprecated")),
        '<tig status="deprecated"><term>Klappe</term></tig>',
        term("Klappe", f"<termNoteGrp>{STATUS.format('superseded')}<note>a</note></termNoteGrp>"),
        term("Klappe", '<descripGrp><descrip type="Status">Forbidden</descrip></descripGrp>'),
        term("Klappe", '<termNote type="forbidden">true</termNote>'),
        term("Klappe", '<termNote type="usageStatus">notRecommended</termNote>'),
        term("Klappe", '<termNote type="Usage">Do not use</termNote>'),
        term(
            "Klappe", "<min:administrativeStatus xmlns:min='m'>obsolete</min:administrativeStatus>"
        ),
        f"<ntig><termGrp><term>Klappe</term></termGrp>{STATUS.format('deprecated')}</ntig>",
    ],
)
def test_a_forbidden_term_is_left_out_wherever_its_status_stands(read, forbidden):
    allowed = term("Ventil", '<termNote type="forbidden">false</termNote><note>A part.</note>')
    content = tbx(term("valve"), forbidden + allowed)
    of_2019 = content.replace("termEntry", "conceptEntry").replace("langSet", "langSec")
    assert read("a.tbx", content) == read("a.tbx", of_2019) == (VALVE, {"deprecated term": 1})


def test_an_unknown_status_is_not_approval(read):
    status = '<descrip type="status">Proposed</descrip>'
    left_out = [], {"with the status 'proposed'": 1}
    assert read("a.tbx", tbx(term("valve"), term("Ventil", status))) == left_out
    assert read("a.tbx", tbx(term("valve"), term("Ventil"), status)) == left_out
    assert read("a.csv", "en,de,status\nvalve,Ventil,Proposed") == left_out


def test_synonyms_are_further_entries_and_an_abbreviation_prefers_one(read):
    preferred = STATUS.format("preferred")
    german = term("Puffer") + term("Notstrom", preferred) + term("USV", preferred)
    entries, _ = read("a.tbx", tbx(term("backup") + term("UPS"), german))
    assert [de for en, de in entries if en == "backup"] == ["Notstrom", "USV", "Puffer"]
    assert [de for en, de in entries if en == "UPS"] == ["USV", "Notstrom", "Puffer"]
    with pytest.raises(InputError, match="codes found: de, en-GB"):
        read("a.tbx", tbx(term("a"), term("b")), Pair("el", "en"))


@pytest.mark.parametrize(
    "content",
    [
        "en,de,Status\nvalve,Klappe,forbidden\nvalve,Ventil,Preferred.",
        "Status,en,Status,de\n,valve,forbidden,Klappe\n,valve,,Ventil",
        "en,de,Forbidden\nvalve,Klappe,x\nvalve,Ventil,",
        "Term,Translation,Note\nvalve,Klappe,Do not use\nvalve,Ventil,A part",
        "Term [en],Term [de],Status [de],Term [fr],Status [fr]\n"
        "valve,Klappe,not recommended,a,preferred\nvalve,Ventil,,b,obsolete",
        "English_United_States,Term_Info,German_Germany_Def,German_Germany,Term_Info,"
        "German_Germany,Term_Info,French,Term_Info\n"
        "valve,CaseSense;NoPrefix,,Klappe,CasePermissive;NonTerm,Ventil,HalfPrefix,a,NonTerm",
    ],
)
def test_a_tables_forbidden_term_is_left_out(read, content):
    book = workbook(A=[line.split(",") for line in content.splitlines()])
    assert read("a.csv", content) == read("a.xlsx", book) == (VALVE, {"deprecated term": 1})


@pytest.mark.parametrize(
    "content",
    [
        "en,de,de\nvalve,Ventil,Klappe",
        "en,de 1,de 2,de 3\nvalve,Ventil,,Klappe",
        "Term (en),Term (de),Synonym (de)\nvalve,Ventil,Klappe",
        "en,de,status\nvalve,Klappe,admitted\nvalve,Ventil,preferred",
    ],
)
def test_a_tables_synonyms_follow_the_preferred_term(read, content):
    assert read("a.csv", content) == ([*VALVE, ("valve", "Klappe")], {})


@pytest.mark.parametrize("header", ["Term,Translation,Synonym", "Term 1,Term 2,Note"])
def test_a_column_of_unknown_language_gives_no_synonyms(read, header):
    assert read("a.csv", f"{header}\nvalve,Ventil,Klappe") == (VALVE, {})


def test_another_column_in_a_terms_language_is_no_synonym(read):
    with pytest.raises(InputError, match="could be the same side"):
        read("a.csv", "en,Term (de),Sentence (de)\nvalve,Ventil,Das Ventil ist zu.")
