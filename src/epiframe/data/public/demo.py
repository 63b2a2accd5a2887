"""`dataset=demo`: simulated pairs with a planted signal, for trying things out offline."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from epiframe.core.places import Place
from epiframe.core.rows import Row
from epiframe.data.source import Source
from epiframe.errors import require_integer

ENHANCER_MOTIF, PROMOTER_MOTIF = "TGACTCA", "AGCCAAT"  # after the AP-1 site and the CCAAT box
ENHANCER_LENGTH, PROMOTER_LENGTH = 600, 400
COPIES = 8
ACTIVE_SHARE = 0.55
FLIPPED_SHARE = 0.03
_SPACING = 20_000


def demo(loci: int = 300) -> Source:
    """Simulated pairs, which interact when both of their elements carry a planted motif.

    Each locus pairs its three enhancers with its two promoters. An inactive element carries
    shuffled motifs instead, so that base composition says nothing. A few labels are flipped.
    """
    return Source(
        _rows(require_integer("dataset.loci", loci, 1, 100_000)),
        simulated=True,
        species="None: the DNA is simulated",
        description="Simulated pairs, which interact when both elements carry a planted motif.",
    )


def _rows(loci: int) -> Iterator[Row]:
    rng = np.random.default_rng(0)  # the data stay the same whatever the run's seed
    for locus in range(loci):
        chrom, origin = f"sim{locus % 20 + 1}", locus // 20 * 10 * _SPACING
        starts = iter((origin + _SPACING * (1 + rng.permutation(5))).tolist())
        enhancers, promoters = (
            [_element(rng, motif, Place(chrom, s := next(starts), s + length)) for _ in range(n)]
            for motif, length, n in (
                (ENHANCER_MOTIF, ENHANCER_LENGTH, 3),
                (PROMOTER_MOTIF, PROMOTER_LENGTH, 2),
            )
        )
        for number, pair in enumerate(product(enhancers, promoters), start=1):
            sequences, places, active = (tuple[Any, ...](each) for each in zip(*pair, strict=True))
            label = int(all(active) != (rng.random() < FLIPPED_SHARE))
            yield Row(f"simulated_{locus + 1}_{number}", sequences, str(label), places)


def _element(rng: np.random.Generator, motif: str, place: Place) -> tuple[str, Place, bool]:
    bases = np.frombuffer(b"ACGT", np.uint8)[rng.integers(0, 4, place.end - place.start)]
    letters, active = np.frombuffer(motif.encode(), np.uint8), rng.random() < ACTIVE_SHARE
    for start in len(motif) * rng.choice(len(bases) // len(motif), COPIES, replace=False):
        bases[start : start + len(motif)] = letters if active else rng.permutation(letters)
    return bases.tobytes().decode(), place, active
