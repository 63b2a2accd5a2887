"""The loops that the families share. A word is its column's number, or -1 if it is unknown."""

import numpy as np

from epiframe.encoders import kernel


@kernel()
def tally(
    words: np.ndarray, starts: np.ndarray, sizes: np.ndarray, into: np.ndarray, table: np.ndarray
) -> None:
    """Count row r's words in `table[into[r], phase, word]`; the phases repeat along the row."""
    for row in range(len(starts)):
        counts, phase = table[into[row]], 0
        for word in words[starts[row] : starts[row] + sizes[row]]:
            if word >= 0:
                counts[phase, word] += 1
            phase = phase + 1 if phase + 1 < len(counts) else 0


@kernel()
def running_frequencies(words: np.ndarray, n_words: int) -> np.ndarray:
    """At each position, the frequency of its word among the known words up to there."""
    frequencies, seen = np.zeros(words.shape, np.float32), np.empty(n_words, np.int64)
    for row in range(len(words)):
        seen[:], known = 0, 0
        for i, word in enumerate(words[row]):
            if word >= 0:
                seen[word] += 1
                known += 1
                frequencies[row, i] = seen[word] / known
    return frequencies


@kernel(fastmath={"reassoc", "contract"})
def lagged_means(
    words: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
    values: np.ndarray,
    pairs: np.ndarray,
    centred: bool,
    differences: bool,
    means: np.ndarray,
) -> int:
    """Fill `means[row, pair, lag]` with the mean of a(i) b(i + lag), or of (a(i) - b(i + lag))^2.

    a and b are the pair's two rows of `values`. Returns the first row that has no two known words
    at some lag, or -1.
    """
    longest = max(sizes)  # `sizes.max()` would make loading this kernel import SciPy
    a, b, known = np.empty(longest), np.empty(longest), np.empty(longest)
    terms = np.empty(means.shape[2])
    for row in range(len(starts)):
        size = sizes[row]
        here = words[starts[row] : starts[row] + size]
        for i in range(size):
            known[i] = here[i] >= 0
        for lag in range(len(terms)):
            later, total = known[lag:], 0.0
            for i in range(size - lag):
                total += known[i] * later[i]
            if total == 0:
                return row
            terms[lag] = total
        for pair in range(len(pairs)):
            first, second = values[pairs[pair, 0]], values[pairs[pair, 1]]
            sum_a = sum_b = 0.0
            for i in range(size):
                word = np.uint64(max(here[i], 0))
                a[i], b[i] = first[word] * known[i], second[word] * known[i]
                sum_a += a[i]
                sum_b += b[i]
            if centred:
                for i in range(size):
                    a[i] -= known[i] * (sum_a / terms[0])
                    b[i] -= known[i] * (sum_b / terms[0])
            for lag in range(len(terms)):
                later, later_known, total = b[lag:], known[lag:], 0.0
                if differences:
                    for i in range(size - lag):
                        step = a[i] - later[i]
                        total += step * step * known[i] * later_known[i]
                else:
                    for i in range(size - lag):
                        total += a[i] * later[i]
                means[row, pair, lag] = total / terms[lag]
    return -1


@kernel()
def nearest_shares(
    queries: np.ndarray,
    references: np.ndarray,
    labels: np.ndarray,
    length: int,
    wanted: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Fill `shares[row, j, class]` from the row's `wanted[j]` nearest references.

    Sequences are one-hot bits, so the bits that two share are their matching bases. Among equally
    near references, those of an earlier class come first.
    """
    n_classes = shares.shape[2]
    found = np.empty((length + 1, n_classes), np.int64)  # references by mismatches and class
    taken = np.empty(n_classes, np.int64)
    for row in range(len(queries)):
        found[:], taken[:] = 0, 0
        for other in range(len(references)):
            matches = 0
            for i in range(queries.shape[1]):
                bits = queries[row, i] & references[other, i]
                while bits:  # compiled to one instruction that counts bits
                    bits &= bits - np.uint64(1)
                    matches += 1
            found[length - matches, labels[other]] += 1
        total = mismatches = label = 0
        for j in range(len(wanted)):
            while total < wanted[j]:
                step = min(found[mismatches, label], wanted[j] - total)
                found[mismatches, label] -= step
                taken[label] += step
                total += step
                if total < wanted[j]:
                    mismatches, label = divmod(mismatches * n_classes + label + 1, n_classes)
            for each in range(n_classes):
                shares[row, j, each] = taken[each] / total
