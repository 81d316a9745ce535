"""A system that is a function of one line, for tests of what stands around a model."""

from damt_bench.base.segments import Translation
from damt_bench.methods.systems.system import System


class Function(System):
    """It drops the characters in `blind`, and has one subword for a word but one for a capital."""

    def __init__(self, function, blind=""):
        self.function, self.blind, self.asked = function, set(blind), []

    def decode(self, segments, search=None):
        self.asked += segments
        seen = ("".join(sign for sign in each.text if sign not in self.blind) for each in segments)
        return [Translation(self.function(text)) for text in seen]

    def unreadable(self, text):
        return self.blind & set(text)

    def count_subwords(self, text):
        return len(text.split()) + sum(map(str.isupper, text))

    def save(self, folder):
        raise NotImplementedError

    @classmethod
    def load(cls, folder):
        raise NotImplementedError
