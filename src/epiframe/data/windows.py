"""Cuts rows' sequences out of a genome."""

from collections.abc import Sequence
from dataclasses import dataclass

from epiframe.core import alphabet
from epiframe.core.rows import Place, Row
from epiframe.data.decoy import DecoyGenome
from epiframe.data.genome import FastaGenome, Genome
from epiframe.data.limits import require_room
from epiframe.data.text import File
from epiframe.errors import EpiframeError

LONGEST_WINDOW = 10_000_000

# From UCSC's hg38.chrom.sizes. No chromosome has the same length in hg19.
_GRCH38_LENGTHS = {
    "1": 248956422, "2": 242193529, "3": 198295559, "4": 190214555, "5": 181538259,
    "6": 170805979, "7": 159345973, "8": 145138636, "9": 138394717, "10": 133797422,
    "11": 135086622, "12": 133275309, "13": 114364328, "14": 107043718, "15": 101991189,
    "16": 90338345, "17": 83257441, "18": 80373285, "19": 58617616, "20": 64444167,
    "21": 46709983, "22": 50818468, "X": 156040895, "Y": 57227415,
}  # fmt: skip


def open_genome(path: File, seed: int, assembly: str | None = None) -> Genome:
    """A FASTA file or `decoy`, for coordinates that are known to be on `assembly`."""
    if path == DecoyGenome.name:
        return DecoyGenome(seed)
    genome = FastaGenome(path)
    if assembly == "hg19":
        for chrom, length in _GRCH38_LENGTHS.items():
            if genome.length(chrom) == length:
                raise EpiframeError(
                    f"{path} is GRCh38 (hg38): chromosome {chrom} has {length:,} bases. "
                    "This data set's coordinates are on hg19; give an hg19 (GRCh37) genome."
                )
    return genome


def why_missing(genome: Genome, place: Place) -> str | None:
    length = genome.length(place.chrom)
    if length is None:
        return f"is on a chromosome that {genome.name} lacks"
    if place.end > length:
        return f"lies past the end of its chromosome, which has {length:,} bases in {genome.name}"
    return None


def cut(genome: Genome, window: Place) -> str:
    """A window's sequence on its strand, padded with unknown bases past a chromosome's ends."""
    start, end = max(window.start, 0), min(window.end, genome.length(window.chrom) or 0)
    try:
        letters = alphabet.canonical(genome.fetch(window.chrom, start, end))
    except ValueError as error:
        raise EpiframeError(f"{genome.name}: the stretch {window} {error}") from None
    if len(letters) != end - start:
        raise EpiframeError(
            f"{genome.name} is cut short or holds white space within {window}. Download it again."
        )
    sequence = "N" * (start - window.start) + letters + "N" * (window.end - end)
    return alphabet.reverse_complement(sequence) if window.strand == "-" else sequence


@dataclass(frozen=True)
class Cutter:
    genome: Genome
    widths: Sequence[int] | None  # one, or one for each part; none cuts the elements as they are
    skip_missing: bool
    skip_option: str = "dataset.missing=skip"  # as the front end spells it

    def __call__(self, rows: Sequence[Row]) -> list[Row]:
        """The rows with their sequences, less those that are skipped."""
        keys = {(*key, row.summit) for row in rows for key in enumerate(row.places)}
        widest = max(self.widths or [0])
        require_room(sum(widest or place.end - place.start for _, place, _ in keys))
        # In genome order, so that a compressed block is unpacked once.
        cuts = {key: self._cut(*key) for key in sorted(keys, key=lambda key: key[1])}
        filled = (
            self._fill(
                row, [cuts[part, place, row.summit] for part, place in enumerate(row.places)]
            )
            for row in rows
        )
        return [row for row in filled if row]

    def _cut(self, part: int, place: Place, summit: int | None) -> tuple[Place, str, str | None]:
        window = place
        if self.widths:
            window = place.centred(self.widths[min(part, len(self.widths) - 1)], summit)
        if reason := why_missing(self.genome, place):
            return window, "", f"{place} {reason}"
        if window.end - window.start > LONGEST_WINDOW:
            raise EpiframeError(
                f"{place} is longer than the limit of {LONGEST_WINDOW:,} bases. Set dataset.window."
            )
        sequence = cut(self.genome, window)
        if not sequence.strip("N"):
            return window, "", f"{place} has only unknown bases in {self.genome.name}"
        return window, sequence, None

    def _fill(self, row: Row, cuts: list[tuple[Place, str, str | None]]) -> Row | None:
        problems = [problem for _, _, problem in cuts if problem]
        if cuts and not problems:
            windows, sequences, _ = zip(*cuts, strict=True)
            return row._replace(sequences=sequences, windows=windows)
        if self.skip_missing:
            return None
        problem = (
            f": {problems[0]}. That usually means the wrong assembly. Give the right genome"
            if cuts
            else " has no coordinates to look up in the genome. Leave the genome out"
        )
        raise EpiframeError(f"{row.where}{problem}, or drop such rows with {self.skip_option}.")
