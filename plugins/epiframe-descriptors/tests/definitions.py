"""Each descriptor's definition, slowly, for sequences that may hold unknown bases."""

from collections import Counter
from itertools import combinations, combinations_with_replacement, product
from math import ceil, log

import numpy as np

from epiframe_descriptors.tables import published

POTENTIAL = {"A": 0.1260, "C": 0.1340, "G": 0.0806, "T": 0.1335}
USUAL = {
    2: ["Twist", "Tilt", "Roll", "Shift", "Slide", "Rise"],
    3: ["Dnase I", "Bendability-DNAse"],
}


def words(k):
    return ["".join(letters) for letters in product("ACGT", repeat=k)]


def read(s, k):
    return [s[i : i + k] for i in range(len(s) - k + 1)]


def shares(found, among):
    counts = Counter(word for word in found if "N" not in word)
    return [counts[word] / max(counts.total(), 1) for word in among]


def kmer(s, k):
    return shares(read(s, k), words(k))


def rckmer(s, k):
    def least(word):
        return min(word, word[::-1].translate(str.maketrans("ACGT", "TGCA")))

    return shares(map(least, read(s, k)), sorted(set(map(least, words(k)))))


def mismatch(s, k, m):
    found = [word for word in read(s, k) if "N" not in word]
    return [sum(sum(map(str.__ne__, word, other)) <= m for other in found) for word in words(k)]


def mmi(s):
    f, columns = {}, []
    for k in (1, 2, 3):
        among = ["".join(letters) for letters in combinations_with_replacement("ACGT", k)]
        f |= zip(among, shares(("".join(sorted(w)) for w in read(s, k)), among), strict=True)

    def p_log_p(joint, given):
        return joint / given * log(joint / given) if joint and given else 0

    for word in list(f)[4:]:
        a, b, c = word[0], word[1], word[-1]
        columns.append(f[a + b] and f[a + b] * log(f[a + b] / (f[a] * f[b])))
        if len(word) == 3:
            columns[-1] += p_log_p(f[a + c], f[c]) - p_log_p(f[word], f[b + c])
    return columns


def zcurve(s, k, phases):
    columns = []
    for prefix, phase in product(words(k - 1), range(phases)):
        a, c, g, t = shares(read(s, k)[phase::phases], [prefix + base for base in "ACGT"])
        columns += [(a + g) - (c + t), (a + c) - (g + t), (a + t) - (c + g)]
    return columns


def one_hot(s, k):
    return [found == word for found in read(s, k) for word in words(k)]


def accumulated(s, k):
    return [shares(read(s, k)[: i + 1], [word])[0] for i, word in enumerate(read(s, k))]


def dbe(s):
    bits = {"A": [0, 0], "C": [0, 1], "G": [1, 0], "T": [1, 1]}
    return [[0.5] * 4 if "N" in w else bits[w[0]] + bits[w[1]] for w in read(s, 2)]


def profiles(s, k, standardise=False):
    """Each usual property along the sequence, with NaN for an unknown word."""
    rows = [published(k)[name] for name in USUAL[k]]
    rows = [(row - row.mean()) / row.std() for row in rows] if standardise else rows
    tables = [dict(zip(words(k), row, strict=True)) for row in rows]
    return np.array([[table.get(word, np.nan) for word in read(s, k)] for table in tables])


def products(a, b, lag):
    return np.array([np.nanmean(a[:-d] * b[d:]) for d in range(1, lag + 1)])


def squares(a, lag):
    return np.array([np.nanmean((a[:-d] - a[d:]) ** 2) for d in range(1, lag + 1)])


def auto(s, k, lag=3):
    return [products(p - np.nanmean(p), p - np.nanmean(p), lag) for p in profiles(s, k)]


def cross(s, k, lag=3):
    pairs = combinations([p - np.nanmean(p) for p in profiles(s, k)], 2)
    return [products(*pair, lag) for a, b in pairs for pair in ((a, b), (b, a))]


def pseudo(s, k, terms, w=0.05):
    return np.r_[kmer(s, k), w * np.ravel(terms)] / (1 + w * np.sum(terms))


def parallel(s, k, step, lam=3, w=0.05):
    return pseudo(s, k, np.mean([squares(p, lam) for p in profiles(s, step)], axis=0), w)


def series(s, k):
    return pseudo(s, k, np.transpose([products(p, p, 3) for p in profiles(s, k)]))


def propensity(s, training, labels, merge=("", "")):
    s, *training = (read(each.translate(str.maketrans(*merge)), 3) for each in [s, *training])

    def frequency(i, label, inside):
        rows = [row for row, y in zip(training, labels, strict=True) if (y == label) == inside]
        return shares([row[i] for row in rows], [s[i]])[0]

    classes = [1] if max(labels) == 1 else range(max(labels) + 1)
    return [frequency(i, y, True) - frequency(i, y, False) for i in range(len(s)) for y in classes]


def knn(s, training, labels):
    distances = [sum(a != b or a == "N" for a, b in zip(s, t, strict=True)) for t in training]
    nearest = [label for _, label in sorted(zip(distances, labels, strict=True))]
    sizes = [ceil(len(training) * percent / 100) for percent in range(1, 31)]
    return [nearest[:size].count(y) / size for size in sizes for y in range(max(labels) + 1)]


SUPERVISED = {
    "PSTNPss": propensity,
    "PSTNPds": lambda *arguments: propensity(*arguments, merge=("TG", "AC")),
    "KNN": knn,
}
FORMULAS = {
    "NAC": lambda s: kmer(s, 1),
    "DNC": lambda s: kmer(s, 2),
    "TNC": lambda s: kmer(s, 3),
    "RCKmer": lambda s, k=3: rckmer(s, k),
    "Mismatch": lambda s, k=3, m=1: mismatch(s, k, m),
    "PseEIIP": lambda s: np.multiply(kmer(s, 3), [sum(map(POTENTIAL.get, w)) for w in words(3)]),
    "ASDC": lambda s: shares(map("".join, combinations(s, 2)), words(2)),
    "MMI": mmi,
    "Z_curve_9bit": lambda s: zcurve(s, 1, 3),
    "Z_curve_12bit": lambda s: zcurve(s, 2, 1),
    "Z_curve_36bit": lambda s: zcurve(s, 2, 3),
    "Z_curve_48bit": lambda s: zcurve(s, 3, 1),
    "Z_curve_144bit": lambda s: zcurve(s, 3, 3),
    "binary": lambda s: one_hot(s, 1),
    "PS2": lambda s: one_hot(s, 2),
    "PS3": lambda s: one_hot(s, 3),
    "PS4": lambda s: one_hot(s, 4),
    "NCP": lambda s: [[base in "AG", base in "AC", base in "AT"] for base in s],
    "EIIP": lambda s: [POTENTIAL.get(base, 0) for base in s],
    "DBE": dbe,
    "ANF": lambda s: accumulated(s, 1),
    "LPDF": lambda s: accumulated(s, 2),
    "ENAC": lambda s, window=5: [shares(each, "ACGT") for each in read(s, window)],
    "DPCP_type2": lambda s: np.nan_to_num(profiles(s, 2)),
    "TPCP_type2": lambda s: np.nan_to_num(profiles(s, 3)),
    "NMBroto": lambda s: [products(p, p, 3) for p in profiles(s, 2, standardise=True)],
    "Moran": lambda s: auto(s, 2) / np.nanvar(profiles(s, 2), axis=1, keepdims=True),
    "Geary": lambda s, lag=3: [squares(p, lag) / 2 / np.nanvar(p, ddof=1) for p in profiles(s, 2)],
    "DAC": lambda s: auto(s, 2),
    "DCC": lambda s: cross(s, 2),
    "DACC": lambda s: auto(s, 2) + cross(s, 2),
    "TAC": lambda s: auto(s, 3),
    "TCC": lambda s: cross(s, 3),
    "TACC": lambda s, lag=3: auto(s, 3, lag) + cross(s, 3, lag),
    "PseDNC": lambda s: parallel(s, 2, 2),
    "PseKNC": lambda s, k=3, **rest: parallel(s, k, 2, **rest),
    "PCPseDNC": lambda s: parallel(s, 2, 2),
    "PCPseTNC": lambda s: parallel(s, 3, 3),
    "SCPseDNC": lambda s: series(s, 2),
    "SCPseTNC": lambda s: series(s, 3),
}
