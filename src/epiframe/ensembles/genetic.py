"""A genetic algorithm for the weights of a vote."""

from collections.abc import Callable

import numpy as np

from epiframe.jit import kernel

_MUTATION_RATE = 0.1
_MUTATION_SIZE = 0.5  # as a share of an equal weight

Fitness = Callable[[np.ndarray], np.ndarray]  # of individuals x members of weights


def closeness(predictions: np.ndarray, y: np.ndarray, row_weights: np.ndarray) -> Fitness:
    """Of the weighted mean to a measurement: minus its squared error."""
    errors = predictions[:, :, 0] - y[:, None]
    products = errors.T @ (errors * row_weights[:, None])
    return lambda genes: -(genes @ products * genes).sum(axis=1)


def accuracy(probabilities: np.ndarray, y: np.ndarray, row_weights: np.ndarray) -> Fitness:
    """Of the weighted mean of the probabilities."""
    rows, _, classes = probabilities.shape
    # margins[rival, member, row]: how far the member puts the true class above that rival.
    rivals = (y + np.arange(1, classes)[:, None]) % classes
    margins = probabilities[np.arange(rows), :, y] - probabilities[np.arange(rows), :, rivals]
    # Where all members agree, weights change nothing.
    settled = (margins > 0).all(axis=(0, 2)) | (margins <= 0).all(axis=2).any(axis=0)
    margins = np.ascontiguousarray(margins[:, ~settled].swapaxes(1, 2), np.float32)
    row_weights = row_weights[~settled].astype(np.float32)
    return lambda genes: _accuracy(genes.astype(np.float32) @ margins, row_weights)


def evolve_weights(
    fitness_of: Fitness, members: int, population: int, generations: int, rng: np.random.Generator
) -> np.ndarray:
    """Weights that sum to 1."""
    genes = rng.dirichlet(np.ones(members), population)
    best = genes[0] = np.full(members, 1 / members)
    for _ in range(generations if members > 1 else 0):
        fitness = fitness_of(genes)
        best = genes[fitness.argmax()]  # on a tie the earlier champion, which comes first
        contenders = rng.integers(population, size=(2, 2, population))
        mothers, fathers = np.where(np.greater_equal(*fitness[contenders]), *contenders)
        blend = rng.random((population, 1))
        genes = blend * genes[mothers] + (1 - blend) * genes[fathers]
        mutated = rng.integers(genes.size, size=int(_MUTATION_RATE * genes.size) + 1)
        genes.flat[mutated] += rng.normal(0, _MUTATION_SIZE / members, len(mutated))
        genes = np.abs(genes)
        genes /= genes.sum(axis=1, keepdims=True)
        genes[0] = best
    return np.array(best)


@kernel(fastmath={"reassoc"})
def _accuracy(margins: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """For each individual, the weight of the rows whose margins over all rivals are positive."""
    fitness = np.empty(margins.shape[1], np.float32)
    for individual in range(len(fitness)):
        least = margins[0, individual]
        for rival in range(1, len(margins)):
            least = np.minimum(least, margins[rival, individual])
        total = np.float32(0)
        for row in range(len(least)):
            total += row_weights[row] * np.float32(least[row] > 0)
        fitness[individual] = total
    return fitness
