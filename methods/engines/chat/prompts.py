"""What a language model is asked, as a chat or as text to continue."""

import functools
from dataclasses import dataclass

import langcodes

Entry = tuple[str, str]


@dataclass(frozen=True)
class Prompt:
    """A request for a translation or, with equal languages, to restore a garbled sentence."""

    source: str
    target: str
    sentence: str
    examples: tuple[Entry, ...] = ()
    terms: tuple[Entry, ...] = ()
    context: tuple[str, ...] = ()

    def messages(self) -> list[dict[str, str]]:
        """Return a chat with a turn for each example. Some models would refuse a system turn."""
        source, target = self._labels()
        task = f"Translate from {source} into {target}. Answer with the translation alone."
        if self.source == self.target:
            task = f"Restore this {source} text. Answer with the restored text alone."
        turns = []
        for example, translation in self.examples:
            turns.append({"role": "user", "content": f"{task}\n{source}: {example}"})
            turns.append({"role": "assistant", "content": translation})
        asked = f"{task}\n{self._hints()}{source}: {self.sentence}"
        return [*turns, {"role": "user", "content": asked}]

    def text(self) -> str:
        """Return the text that a model without a chat template continues to the end of a line."""
        source, target = self._labels()
        shown = "".join(f"{source}: {one}\n{target}: {other}\n" for one, other in self.examples)
        return f"{shown}{self._hints()}{source}: {self.sentence}\n{target}:"

    def _labels(self) -> tuple[str, str]:
        source, target = language_name(self.source), language_name(self.target)
        return (f"Garbled {source}" if self.source == self.target else source), target

    def _hints(self) -> str:
        context = "".join(f"Context, not to be translated: {line}\n" for line in self.context)
        return context + self._terms()

    def _terms(self) -> str:
        listed = "; ".join(f'"{term}" is "{translation}"' for term, translation in self.terms)
        return listed and f"Use these terms: {listed}.\n"


@functools.cache
def language_name(code: str) -> str:
    """Return a language's English name, as in Portuguese (Brazil)."""
    return langcodes.Language.get(code).display_name() if langcodes.tag_is_valid(code) else code
