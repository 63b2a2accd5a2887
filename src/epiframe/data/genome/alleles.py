"""Checks alleles against a genome."""

from dataclasses import replace

import numpy as np

from epiframe.core.sequences import Sequences
from epiframe.data.formats.variants import Alleles
from epiframe.data.genome.cutter import SKIP
from epiframe.data.genome.windows import Genome, cut, cut_one, is_present, why_missing
from epiframe.errors import EpiframeError

# The bases that each IUPAC code stands for. N is left out, as it marks a gap in the assembly.
_MEANINGS = {
    "R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC",
    "B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG",
}  # fmt: skip
_IN_GAP = 20  # with this many unknown bases around it, not even the allele N can be scored


def in_genome(alleles: Alleles, genome: Genome, skip_missing: bool) -> Alleles:
    """The alleles, less those that are skipped, with `ref` the one that the genome has."""
    spelled, agrees = alleles.note == "", _agrees(alleles, genome)
    if alleles.either_way:
        swapped = replace(alleles, ref=alleles.alt, alt=alleles.ref)
        other = _agrees(swapped, genome)
        # A and AT before a T could be an insertion or a deletion.
        unclear = agrees & other & (alleles.places.end != swapped.places.end)
        turned, agrees = other & ~agrees, agrees | other
        alleles = replace(
            alleles,
            ref=np.where(turned, alleles.alt, alleles.ref),
            alt=np.where(turned, alleles.ref, alleles.alt),
            note=np.where(unclear, "insertion or deletion", alleles.note),
        )
    failed = alleles[spelled & ~agrees]
    places = failed.places
    for row, bases in enumerate(cut(genome, places)):
        if "N" not in bases:
            one, two = failed.ref[row][:30], failed.alt[row][:30]
            which = f"alleles {one} and {two}" if failed.either_way else f"reference allele {one}"
            raise EpiframeError(
                f"{failed.where(row)} has the {which}, but {genome.name} has {bases[:30]} there. "
                "Give the assembly that the variants were called on, and check that positions "
                "count from 1 and that alleles are on the forward strand."
            )
        if not skip_missing:
            reason = why_missing(genome, places.at(row)) or f"is unknown (N) in {genome.name}"
            raise EpiframeError(
                f"{failed.where(row)} {reason}. That usually means the wrong assembly.", SKIP
            )
    return alleles[agrees | ~spelled]


def _agrees(alleles: Alleles, genome: Genome) -> np.ndarray:
    agrees = (alleles.note == "") & is_present(genome, places := alleles.places)
    rows = np.flatnonzero(agrees)
    theirs, ours = cut(genome, places[rows]), Sequences.of(alleles.ref[rows])
    agrees[rows] = theirs.hashes() == ours.hashes()
    for index in np.flatnonzero(theirs.unknown()):
        place = places.at(rows[index])
        if not cut_one(genome, place.centred(_IN_GAP + place.end - place.start)).strip("N"):
            agrees[rows[index]] = False
        elif not agrees[rows[index]]:  # for an ambiguous letter, VCF has a base that it stands for
            pairs = zip(ours[index], genome.fetch(*place[:3]).upper(), strict=True)
            agrees[rows[index]] = all(base in _MEANINGS.get(code, code) for base, code in pairs)
    return np.asarray(agrees)
