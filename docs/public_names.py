"""Writes public-names.md from the docstrings. Run `python docs/public_names.py`."""

import ast
import itertools
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "public-names.md"
PACKAGES = {"damt_bench": "benchmark", "damt_bench.methods": "methods"}
INTRODUCTION = """# Public names

These names, and `damt_bench.testing.check_method`, keep working from release to release. The file \
of a built-in method uses nothing else from outside its own folder, so each is an example. This \
page is generated from the docstrings by `python docs/public_names.py`.
"""


def source_of(module: str) -> Path:
    parts = module.split(".")[1:]
    is_beside = parts[0] in ("datasets", "methods", "reports")
    return ROOT.joinpath(*([] if is_beside else ["benchmark"]), *parts).with_suffix(".py")


def summary_of(module: str, name: str) -> str:
    """Return the first paragraph of a class's, a function's or a constant's docstring."""
    statements = ast.parse(source_of(module).read_bytes()).body
    for statement, following in itertools.zip_longest(statements, statements[1:]):
        match statement, following:
            case (ast.ClassDef() | ast.FunctionDef(), _) if statement.name == name:
                docstring = ast.get_docstring(statement)
            case ast.Assign([ast.Name(found)]), ast.Expr(ast.Constant(text)) if found == name:
                docstring = text
            case _:
                continue
        if docstring:
            return " ".join(docstring.split("\n\n")[0].split())
    raise ValueError(f"{module}.{name} is public, and needs a docstring.")


def page() -> str:
    sections = [INTRODUCTION]
    for package, folder in PACKAGES.items():
        tree = ast.parse((ROOT / folder / "__init__.py").read_bytes())
        typing_only = next(node for node in tree.body if isinstance(node, ast.If))
        rows = [
            f"| `{alias.name}` | {summary_of(imported.module, alias.name)} |\n"
            for imported in typing_only.body
            for alias in imported.names
        ]
        sections.append(f"## `{package}`\n\n| Name | What it is |\n|---|---|\n{''.join(rows)}")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
