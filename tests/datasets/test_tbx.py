"""Term bases."""

import pytest
from sample_data import DE_EN, write

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.tbx import read_tbx
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row
from damt_bench.datasets.text.languages import Pair

STATUS = '<termNote type="administrativeStatus">{}Term-admn-sts</termNote>'
OF_2008 = f"""<martif type="TBX"><text><body><termEntry><langSet xml:lang="en-GB">
<tig><term>cock</term>{STATUS.format("deprecated")}</tig><tig><term>tap</term></tig>
<ntig><termGrp><term>valve</term>{STATUS.format("preferred")}</termGrp></ntig></langSet>
<langSet xml:lang="de"><tig><term>Ventil</term></tig><tig><term>Hahn</term></tig></langSet>
</termEntry><termEntry><langSet xml:lang="de"><tig><term>Tür</term></tig></langSet></termEntry>
</body></text></martif>"""
OF_2019 = (
    OF_2008.replace('martif type="TBX"', 'tbx xmlns="urn:iso:std:iso:30042:ed-2"')
    .replace("martif", "tbx")
    .replace("termEntry", "conceptEntry")
    .replace("langSet", "langSec")
    .replace("<tig>", "<termSec>")
    .replace("</tig>", "</termSec>")
)


@pytest.mark.parametrize("content", [OF_2008, OF_2019], ids=["2008", "2019"])
def test_each_source_term_gets_the_preferred_target_term(tmp_path, content):
    path, findings = write(tmp_path / "terms.tbx", content), Findings()
    rows = list(read_tbx(path, ReadingOptions(DE_EN), findings))
    assert rows == [Row("Ventil", "valve"), Row("Hahn", "valve")]
    assert set(findings.skipped) == {"deprecated term", "further target term", "lacks a language"}
    with pytest.raises(InputError, match="codes found: de, en-GB"):
        list(read_tbx(path, ReadingOptions(Pair("el", "en")), findings))
