"""Strict F1 against the gold alignment of Text+Berg."""

import json


def strict_f1(proposed, gold):
    """Precision is over all proposed beads, and recall over the gold ones with two sides."""
    proposed, gold = (
        {tuple(tuple(json.loads(side)) for side in line.split(":")) for line in text.splitlines()}
        for text in (proposed, gold)
    )
    paired = set(filter(all, gold))
    precision, recall = len(proposed & gold) / len(proposed), len(proposed & paired) / len(paired)
    return 2 * precision * recall / (precision + recall)
