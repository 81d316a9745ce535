"""An example at the end of each command's help."""

from typing import Any

EXAMPLES = {
    "": "run --methods ibt,back --pairs de-en",
    "run": "run --methods ibt,back --pairs de-en --seeds 1,2,3",
    "curve": "curve --methods finetune,back --vary in-parallel,in-mono --sizes 0,10%,100%",
    "compare": "compare --ref reference.txt old.txt new.txt",
    "report": "report runs/starter-quick --metrics bertscore --format latex",
    "rank": "rank runs/medical runs/law --metric chrf2",
    "check": "check runs/new --against runs/old --junit check.xml",
    "data": "data list",
    "data list": "data list starter",
    "data fetch": "data fetch starter --pairs de-en",
    "data inspect": "data inspect memory.tmx --pair de-en",
    "data import": "data import memory.tmx --pair de-en --domain manuals --to mine",
    "data align": "data align manual.de.docx manual.en.docx --pair de-en",
    "data crawl": "data crawl https://example.org --pair en-el --domain tourism --to mine",
    "methods": "methods ibt",
    "translate": "translate runs/starter-quick --method back < input.de > output.en",
    "export": "export runs/starter-quick --method back --to my-model",
    "add": "add runs/starter-quick --name vendor --output vendor.txt",
    "select": "select crawl.en.gz --in-domain medical.en --keep 10% --to chosen",
    "status": "status runs/starter-quick --log train",
    "cache": "cache",
    "cache prune": "cache prune --older-than 30",
}


def add_examples(command: Any, path: str = "") -> None:
    if path in EXAMPLES:
        # The backspace keeps click from wrapping the line.
        command.epilog = f"Example:\n\n\b\n  damt-bench {EXAMPLES[path]}"
    for name, inner in getattr(command, "commands", {}).items():
        add_examples(inner, f"{path} {name}".strip())
