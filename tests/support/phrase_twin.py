"""The phrase engine's kernels again, from their definitions, in slow and plain Python."""

import itertools
import math
import random
from collections import Counter, defaultdict

import numpy as np
from hypothesis import strategies as st
from scipy.special import digamma

from damt_bench.methods.engines.phrase.alignment.word_alignment import WordAlignment
from damt_bench.methods.engines.phrase.keys import phrase_keys, word_keys
from damt_bench.methods.engines.phrase.tables.counting import train_table
from damt_bench.methods.engines.phrase.tokenised_text import TokenisedText


@st.composite
def aligned_pairs(draw):
    """(source words, target words, links)"""
    source = draw(st.lists(st.sampled_from("abc"), min_size=1, max_size=6))
    target = draw(st.lists(st.sampled_from("xyz"), min_size=1, max_size=6))
    link = st.tuples(st.integers(0, len(source) - 1), st.integers(0, len(target) - 1))
    return source, target, sorted(draw(st.sets(link, max_size=6)))


def random_corpus(seed, pairs=12):
    """Aligned pairs with many translations for each word, in many orders."""
    chance, corpus = random.Random(seed), []
    for _ in range(pairs):
        length = chance.randint(1, 4)
        order = chance.sample(range(length), length)
        words = chance.choices("abcd", k=length), chance.choices("wxyz", k=length)
        corpus.append((*words, [link for link in enumerate(order) if chance.random() < 0.9]))
    return corpus


def table_of(corpus, max_length=7, threads=1):
    source, target = (TokenisedText.of(" ".join(pair[side]) for pair in corpus) for side in (0, 1))
    alignment = WordAlignment.of(source, target, [links for _, _, links in corpus])
    return train_table(alignment, max_length, threads)


def offered(model, phrase):
    """(target phrase, table features, reordering scores), for each table that the decoder sees."""
    for pairs, features in model.options(phrase_keys(word_keys(phrase.split())[None])):
        rows = pairs.target.tolist()
        targets = [" ".join(model.spellings[key] for key in row if key) for row in rows]
        yield list(zip(targets, features, model.reordering_scores(pairs), strict=True))


def ibm2_links(given, explained, tensions):
    """Each explained word's partner after an iteration for each tension."""
    probability = defaultdict(lambda: 1.0)
    for tension in tensions:
        counts, choices = Counter(), []
        for partners, words in zip(given, explained, strict=True):
            for j, word in enumerate(words, 1):
                places = np.arange(1, len(partners) + 1) / len(partners)
                prior = np.exp(-tension * abs(places - j / len(words)))
                priors = [0.08, *(0.92 * prior / prior.sum())]
                keys = [(partner, word) for partner in [None, *partners]]
                shares = np.array([probability[key] for key in keys]) * priors
                choices.append(int(shares.argmax()) - 1)
                for key, share in zip(keys, shares / shares.sum(), strict=True):
                    counts[key] += share
        totals = Counter()
        for (partner, _), count in counts.items():
            totals[partner] += count + 0.01
        probability = {
            key: math.exp(digamma(count + 0.01) - digamma(totals[key[0]]))
            for key, count in counts.items()
        }
    return choices


def phrase_pairs(source, target, links, max_length):
    """(source phrase, target phrase, links inside, orientation before, orientation after)"""
    corners = {*links, (-1, -1), (len(source), len(target))}

    def orientation(in_order, crosswise):
        return {(True, False): 0, (False, True): 1}.get(
            (in_order in corners, crosswise in corners), 2
        )

    def spans(words):
        ends = itertools.combinations(range(len(words) + 1), 2)
        return [range(*each) for each in ends if each[1] - each[0] <= max_length]

    for s, t in itertools.product(spans(source), spans(target)):
        inside = [(i - s.start, j - t.start) for i, j in links if i in s and j in t]
        if inside and all((i in s) == (j in t) for i, j in links):
            yield (
                " ".join(source[s.start : s.stop]),
                " ".join(target[t.start : t.stop]),
                tuple(inside),
                orientation((s.start - 1, t.start - 1), (s.stop, t.start - 1)),
                orientation((s.stop, t.stop), (s.start - 1, t.stop)),
            )


def lexical_weight(corpus, source, target, links):
    """lex(t|s)"""
    counts = Counter()
    for words, translation, linked in corpus:
        counts.update((words[i], translation[j]) for i, j in linked)
        counts.update((w, None) for i, w in enumerate(words) if i not in dict(linked))
        ends = {j for _, j in linked}
        counts.update((None, w) for j, w in enumerate(translation) if j not in ends)
    weight = 1.0
    for position, word in enumerate(target):
        partners = [source[i] for i, j in links if j == position] or [None]
        totals = [sum(n for (s, _), n in counts.items() if s == partner) for partner in partners]
        weight *= np.mean([counts[p, word] / n for p, n in zip(partners, totals, strict=True)])
    return weight


def exhaustive_search(model, weights, words, distortion_limit):
    """The best score and its features for each translation, by trying every derivation."""
    options = {}
    for start, stop in itertools.combinations(range(len(words) + 1), 2):
        tables = offered(model.translation, " ".join(words[start:stop]))
        options[start, stop] = [(*option, 0) for table in tables for option in table]
        if stop - start == 1 and not options[start, stop]:
            nothing = np.zeros(len(model.translation.features))
            options[start, stop] = [(words[start], nothing, np.zeros(6), -100)]

    def orders(left, last_stop):
        if not left:
            yield []
        for start, stop in options:
            if left >= set(range(start, stop)) and options[start, stop]:
                back = 0 if start == min(left) else stop - min(left)
                if max(abs(start - last_stop), back) <= distortion_limit:
                    for rest in orders(left - set(range(start, stop)), stop):
                        yield [(start, stop), *rest]

    best, fluency = {}, {}
    for spans in orders(set(range(len(words))), 0):
        for chosen in itertools.product(*(options[span] for span in spans)):
            text = " ".join(option[0] for option in chosen)
            if text not in fluency:
                fluency[text] = [each.word_scores([text]).sum() for each in model.language.values()]
            jumps, turns, before = 0, np.zeros(6), (None, 0)
            for place, (start, stop) in enumerate(spans):
                turn = 0 if start == before[1] else 1 if stop == before[0] else 2
                turns[turn] += chosen[place][2][turn]
                turns[3 + turn] += chosen[place - 1][2][3 + turn] if place else 0
                jumps, before = jumps + abs(start - before[1]), (start, stop)
            tables = sum(option[1] for option in chosen)
            features = [-jumps, -len(text.split()), len(spans), *turns, *fluency[text], *tables]
            score = weights @ features + sum(option[3] for option in chosen)
            best[text] = max(best.get(text, (-math.inf,)), (score, features))
    return best
