"""Each encoder's definition, written for clarity and with no shared code."""

from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd

import epiframe

TABLES = Path(epiframe.__file__).parent / "encoders" / "tables"
DI, TRI, RAW = (
    pd.read_csv(TABLES / f"{name}.tsv", sep="\t", index_col=0).drop(columns="pubmed")
    for name in ("dinucleotide_properties", "trinucleotide_properties", "dinucleotide_raw")
)


def words(k):
    return ["".join(letters) for letters in product("ACGT", repeat=k)]


def known(word):
    return set(word) <= set("ACGT")


def frequencies(found, k):
    found = [word for word in found if known(word)]
    return np.array([found.count(word) / len(found) for word in words(k)])


def kmer(s, k):
    return frequencies([s[i : i + k] for i in range(len(s) - k + 1)], k)


def cksnap(s, gaps):
    pairs = [[a + b for a, b in zip(s, s[gap + 1 :], strict=False)] for gap in gaps]
    return np.concatenate([frequencies(found, 2) for found in pairs])


def dpcp(s):
    return (DI.iloc[:21].to_numpy() * kmer(s, 2)).ravel()


def tpcp(s):
    return (TRI.drop(["Consensus_Rigid", "MW-kg"]).to_numpy() * kmer(s, 3)).ravel()


def eiip(s, k):
    potential = {"A": 0.1260, "C": 0.1340, "G": 0.0806, "T": 0.1335}
    return kmer(s, k) * [sum(potential[base] for base in word) for word in words(k)]


def pseudo(s, k, w, terms):
    return np.concatenate([kmer(s, k), w * np.array(terms)]) / (1 + w * sum(terms))


def pseknc(s, k, lam, w):
    taus = []
    for m, name in product(range(1, lam + 1), ["Twist", "Tilt", "Roll", "Shift", "Slide", "Rise"]):
        H = DI.loc[name].to_dict()
        places = range(len(s) - k - m)
        taus.append(np.mean([H.get(s[i : i + 2], 0) * H.get(s[i + m :][:2], 0) for i in places]))
    return pseudo(s, k, w, taus)


def pseknc1(s, k, lam, w):
    z = {word: row.to_numpy() for word, row in ((RAW.T - RAW.T.mean()) / RAW.T.std()).iterrows()}
    steps = [s[i : i + 2] for i in range(len(s) - 1)]
    thetas = []
    for j in range(1, lam + 1):
        pairs = [(a, b) for a, b in zip(steps, steps[j:], strict=False) if known(a + b)]
        thetas.append(np.mean([(z[a] - z[b]) ** 2 for a, b in pairs]))
    return pseudo(s, k, w, thetas)


def subsequence(s, k, delta):
    sums = dict.fromkeys(words(k), 0.0)
    for places in combinations(range(len(s)), k):
        word, span = "".join(s[i] for i in places), places[-1] - places[0] + 1
        if known(word):
            sums[word] += 1 if span == k else delta**span
    return np.array(list(sums.values()))


def gapped(s, span, k, pooled):
    """By column name: each window's words, with every choice of informative positions."""
    columns = {}
    for kept in combinations(range(span), k):
        found = ["".join(s[start + i] for i in kept) for start in range(len(s) - span + 1)]
        for word, frequency in zip(words(k), frequencies(found, k), strict=True):
            name = "".join(word[kept.index(i)] if i in kept else "." for i in range(span))
            other = name[::-1].translate(str.maketrans("ACGT", "TGCA"))
            name = other if pooled and other in columns else name
            columns[name] = columns.get(name, 0) + frequency
    return columns
