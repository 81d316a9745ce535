"""`damt-bench select`: the lines of a user's corpus that are most like their in-domain text."""

import math
import re
import sys
from enum import StrEnum
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from damt_bench.base.corpus import Text
from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.lines import COMPRESSIONS

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Ranker(StrEnum):
    MOORE_LEWIS = "moore-lewis"
    AXELROD = "axelrod"
    TFIDF = "tfidf"
    RANDOM = "random"


def command(
    pool: Annotated[
        list[Path], typer.Argument(help="The corpus: one file, or a file for each language.")
    ],
    to: Annotated[Path, typer.Option(help="A new folder for the chosen lines and the scores.")],
    in_domain: Annotated[
        list[Path] | None, typer.Option(help="In-domain text. Repeat for a second language.")
    ] = None,
    method: Annotated[
        Ranker | None,
        typer.Option(help="By default moore-lewis for one language, and axelrod for two."),
    ] = None,
    keep: Annotated[
        str | None, typer.Option(help="A number of lines, or a share such as 10%.")
    ] = None,
    dev: Annotated[
        Path | None, typer.Option(help="Keep the share with the lowest perplexity on this text.")
    ] = None,
    saturate: Annotated[
        bool, typer.Option("--saturate", help="Drop chosen lines that bring no rare word.")
    ] = False,
    models: Annotated[
        tuple[Path, Path] | None,
        typer.Option(
            metavar="IN GENERAL",
            help="Rank the first file with your own two models: ARPA files or KenLM binaries.",
        ),
    ] = None,
    kenlm: Annotated[bool, typer.Option("--kenlm", help="Run all queries on KenLM.")] = False,
    order: Annotated[
        int | None, typer.Option(min=1, max=6, help="The n-gram order for ranking. Default: 2.")
    ] = None,
    tokenised: Annotated[
        bool, typer.Option("--tokenised", help="Split on white space only, and keep case.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Seeds samples and the random ranking.")] = 1,
    encoding: Annotated[str, typer.Option(help="The input's encoding. Output is UTF-8.")] = "utf-8",
) -> None:
    """Choose the lines of a corpus that are most like in-domain text."""
    in_domain = in_domain or []
    method = method or (Ranker.AXELROD if len(in_domain) > 1 else Ranker.MOORE_LEWIS)
    _check_ranker(method, len(in_domain), models is not None, order)
    if (keep is None) == (dev is None):
        raise InputError("Say how much to keep, with one of --keep (such as 10%) and --dev FILE.")
    amount = _amount("100%" if keep is None else keep)
    if to.exists() and (not to.is_dir() or any(to.iterdir())):
        raise InputError(f"{to} exists already. Give --to a new or empty folder.")
    sides = _sides(in_domain, pool) or [0]

    from damt_bench.commands.selection_files import corpus_reader, write_selection
    from damt_bench.methods.engines.ngram import ranking, selection

    with corpus_reader(encoding, tokenised or models is not None) as reader:
        inside = [reader.read(path).words for path in in_domain]
        dev_words = reader.read(dev).words if dev else None
        files = reader.read_aligned(pool)
        ranked = [files[side].words for side in sides]
        total = len(ranked[0])
        names = " and ".join(str(pool[side]) for side in sides)
        print(f"Ranking {total:,} lines of {names} by {method}", file=sys.stderr)
        scores = _scores(method, inside, ranked, models, order or ranking.ORDER, seed, kenlm)
        best, curve = ranking.best_first(scores), None
        if dev and dev_words:
            side = _side_named_like(dev, pool, otherwise=sides[0])
            print(f"Choosing the cut of {pool[side]} by perplexity on {dev}", file=sys.stderr)
            kept, _, curve = selection.choose_cut(files[side].words, best, dev_words, kenlm=kenlm)
        else:
            kept = math.ceil(amount * total) if isinstance(amount, Fraction) else amount
        chosen = best[:kept]
        if saturate:
            chosen = selection.saturate([file.words for file in files], chosen)
        texts = dict(zip(_output_names(pool), (file.lines for file in files), strict=True))
        summary = {"method": method, "seed": seed, "lines": total, "chosen": len(chosen)}
        write_selection(to, texts, scores, best, chosen, {**summary, "curve": curve})
    for fraction, perplexity in curve or []:
        print(f"Best {fraction:6.1%}: dev perplexity {perplexity:.1f}")
    print(f"Chose {len(chosen):,} of {total:,} lines, and wrote them to {to}")


def _check_ranker(method: Ranker, languages: int, own_models: bool, order: int | None) -> None:
    if own_models:
        if method != Ranker.MOORE_LEWIS or languages or order:
            raise InputError(
                "--models ranks by moore-lewis, with your models in place of ours. "
                "Leave out --in-domain, --order and --method."
            )
    elif method == Ranker.AXELROD and languages != 2:
        raise InputError("axelrod needs --in-domain twice, once for each language.")
    elif method in (Ranker.MOORE_LEWIS, Ranker.TFIDF) and languages != 1:
        raise InputError(f"{method} needs --in-domain FILE, once.")
    elif order and method in (Ranker.TFIDF, Ranker.RANDOM):
        raise InputError(f"{method} has no language model. Leave out --order.")


def _amount(keep: str) -> int | Fraction:
    """Return a number of lines, or a share of them."""
    if re.fullmatch(r"[0-9]{1,18}", keep) and int(keep):
        return int(keep)
    if re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,18})?%", keep) and 0 < Fraction(keep[:-1]) <= 100:
        return Fraction(keep[:-1]) / 100
    raise InputError(f"--keep {keep}: give a number of lines (5000), or a share up to 100% (2.5%).")


def _ending(path: Path) -> str:
    packed = path.suffix.lower() in COMPRESSIONS
    return (path.with_suffix("") if packed else path).suffix.lower()


def _side_named_like(path: Path, pool: list[Path], otherwise: int) -> int:
    alike = [side for side, file in enumerate(pool) if _ending(file) == _ending(path)]
    return alike[0] if len(alike) == 1 else otherwise


def _sides(in_domain: list[Path], pool: list[Path]) -> list[int]:
    """Return the pool's file in each in-domain file's language: by ending, or else by position."""
    sides = [_side_named_like(path, pool, position) for position, path in enumerate(in_domain)]
    if len(set(sides)) < len(sides) or len(sides) > len(pool):
        raise InputError(
            "Each --in-domain file needs a corpus file of its own language. "
            "Join in-domain files of one language into one file."
        )
    return sides


def _output_names(pool: list[Path]) -> list[str]:
    endings = [_ending(path) for path in pool]
    if len(set(endings)) == len(endings):
        return [f"selected{ending}" for ending in endings]
    return [f"selected.{number}{ending}" for number, ending in enumerate(endings, 1)]


def _scores(
    method: Ranker,
    inside: list[Text],
    pool: list[Text],
    models: tuple[Path, Path] | None,
    order: int,
    seed: int,
    kenlm: bool,
) -> "NDArray[np.float64]":
    from damt_bench.methods.engines.ngram import ranking
    from damt_bench.methods.engines.ngram.kenlm_model import open_model

    if models:
        own_inside, own_general = (open_model(path, kenlm) for path in models)
        return ranking.cross_entropy_difference(own_inside, own_general, pool[0])
    if method == Ranker.RANDOM:
        return ranking.random_scores(len(pool[0]), seed)
    if method == Ranker.TFIDF:
        return ranking.tfidf(inside[0], pool[0])
    # Moore-Lewis is Axelrod's sum over one language.
    return ranking.axelrod(inside, pool, order=order, seed=seed, kenlm=kenlm)
