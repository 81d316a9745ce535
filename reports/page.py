"""A report as one HTML page that needs no other file."""

import base64
import hashlib
from collections.abc import Sequence
from importlib import resources
from itertools import groupby

import jinja2
from markupsafe import Markup

from damt_bench.reports.document import Block, Heading, visible


def to_html(blocks: Sequence[Block]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("damt_bench.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    headings = [block for block in blocks if isinstance(block, Heading)]
    sections = [heading for heading in headings if heading.level == 2]
    runs = [(kind.__name__, list(run)) for kind, run in groupby(blocks, type)]
    template = environment.get_template("report.html")
    script = (resources.files(__package__) / "templates" / "report.js").read_text("utf-8")
    # The page's policy lets this one script run, and no other.
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = template.render(
        title=headings[0].text,
        sections=sections,
        runs=runs,
        script=Markup(script),
        script_hash=script_hash,
    )
    return page + "\n"
