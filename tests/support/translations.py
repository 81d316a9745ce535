"""Made-up German and English that translate each other, and an encoder that knows their words."""

import random
import re
import zlib

import numpy as np

from damt_bench.datasets.harvesting.aligning.sentence_vectors import Encoded


def _entries(text):
    return [entry.split(":") for entry in text.split()]


PEOPLE = _entries(
    "Lehrer:teacher Bäcker:baker Gärtner:gardener Nachbar:neighbour Fischer:fisherman "
    "Maler:painter Richter:judge Koch:cook Schüler:pupil Bauer:farmer Fahrer:driver Arzt:doctor "
    "Sänger:singer Jäger:hunter Schneider:tailor König:king Kellner:waiter Dichter:poet"
)
VERBS = _entries(
    "kauft:buys sucht:seeks findet:finds verkauft:sells wäscht:washes trägt:carries holt:fetches "
    "versteckt:hides zeichnet:draws braucht:needs vergisst:forgets bringt:brings wiegt:weighs"
)
QUALITIES = _entries(
    "alten:old neuen:new kleinen:small schweren:heavy grünen:green schönen:beautiful roten:red "
    "teuren:expensive billigen:cheap nassen:wet schmutzigen:dirty weichen:soft runden:round"
)
THINGS = _entries(
    "Tisch:table Stuhl:chair Schlüssel:key Koffer:suitcase Mantel:coat Spiegel:mirror Korb:basket "
    "Teppich:carpet Löffel:spoon Teller:plate Schrank:cupboard Eimer:bucket Kuchen:cake Hut:hat"
)
PLACES = _entries(
    "Garten:garden Keller:cellar Dorf:village Hafen:harbour Wald:forest Bahnhof:station Tal:valley "
    "Schloss:castle Laden:shop Hof:yard Zimmer:room Turm:tower Zelt:tent Kloster:monastery"
)
_MEANING = {de.lower(): en for de, en in PEOPLE + VERBS + QUALITIES + THINGS + PLACES}


def sentence_pairs(count, seed=0):
    draw = random.Random(seed)
    pairs = []
    for _ in range(count):
        de, en = zip(*map(draw.choice, (PEOPLE, VERBS, QUALITIES, THINGS, PLACES)), strict=True)
        pairs.append(
            (
                "Der {} {} den {} {} im {}.".format(*de),
                "The {} {} the {} {} in the {}.".format(*en),
            )
        )
    return pairs


def side(pairs, index):
    return [pair[index] for pair in pairs]


def html_page(paragraphs, head="", links=()):
    menu = "".join(f'<li><a href="{link}">Menu entry</a></li>' for link in links)
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return (
        f'<html><head><meta charset="utf-8">{head}</head><body><nav><ul>{menu}</ul></nav>'
        f"<main>{body}</main><footer>All rights are reserved by the owner.</footer></body></html>"
    )


class ToyEncoder:
    """A word and its translation have one random vector. A sentence has their sum."""

    def __init__(self, name=None):
        self.encoded = 0

    def __call__(self, sentences):
        self.encoded += len(sentences)
        return list(map(self._encode, sentences))

    def _encode(self, sentence):
        words = re.findall(r"\w+", sentence.lower()) or [""]
        tokens = np.stack([_vector(_MEANING.get(word, word)) for word in words])
        weights = [0.1 if word in ("der", "den", "im", "the", "in") else 1 for word in words]
        ids = np.array([zlib.crc32(word.encode()) for word in words])
        return Encoded(np.float32(weights) @ tokens, tokens, ids)


def _vector(word):
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(128, np.float32)
