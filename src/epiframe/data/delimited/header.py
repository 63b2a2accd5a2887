"""What the names in a header mean, and whether the positions under them count from 0 or 1."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from epiframe.errors import EpiframeError, Remedy, suggest

# For each role, the names of its column, in any case, with spaces or dashes for underscores.
NAMES = {
    "sequence": ("sequence", "seq", "text"),
    "enhancer": ("enhancer", "enhancer_sequence", "enhancer_seq"),
    "promoter": ("promoter", "promoter_sequence", "promoter_seq"),
    "label": ("label",),
    "id": ("id", "name", "peakid", "peak_id"),
    "group": (),
    "gene": ("gene_id", "gene", "gene_name", "gene_symbol", "targetgene", "target_gene",
             "measuredgeneensemblid", "measuredgenesymbol"),
    "cell_type": ("cell_type", "celltype", "cell_line", "cellline", "cell", "biosample", "tissue"),
    "chrom": ("chrom", "chr", "chromosome", "seqnames", "chr_id", "chromosome/scaffold_name",
              "chromosome_name",
              "contig", "chr_name"),
    "start": ("start", "chromstart", "start_(bp)", "gene_start_(bp)", "start_position"),
    "end": ("end", "chromend", "stop", "end_(bp)", "gene_end_(bp)", "end_position"),
    "strand": ("strand", "orientation"),
    "position": ("pos", "position", "base_pair_location", "bp", "chr_pos", "genpos",
                 "chr_position"),  # from 1
    "region": ("region", "locus", "location", "coordinates", "position"),  # chr1:100-300
    "summit": ("abs_summit", "summit"),
    "width": ("width", "length"),
    "variant": ("id", "rsid", "rs_id", "snp", "variant_id", "variantid", "variant", "markername",
                "markerid", "name"),
    "ref": ("ref", "ref_allele", "refallele", "reference", "reference_allele"),
    "alt": ("alt", "alt_allele", "altallele", "alternate", "alternate_allele",
            "alternative_allele"),
    # Either of these two may be the reference.
    "effect": ("effect_allele", "ea", "a1", "allele1", "tested_allele"),
    "other": ("other_allele", "non_effect_allele", "nea", "oa", "a2", "allele2", "allele0"),
}  # fmt: skip

# Patterns in the names of numeric columns and tracks. ABC's activity is made of two assays.
ASSAYS = (r"dnase|dhs|atac|accessib|activity", r"h3k27ac")
NO_SIGNAL = r"dist(ance|\b|_)|contact|length|width"
# What a perturbation or a test of significance found, from which labels are made.
_OUTCOMES = re.compile(
    r"effect.?size|signific|p.?val|q.?val|p.?adj|fdr|log2?.?f(c|old)|^power(at|_at)|direct_(rate|vs)"
)

# Starts count from 0, unless a header has all the names of one of these programs.
FROM_ONE = {
    "MACS": {"pileup", "fold_enrichment"},
    "MACS's summits": {"abs_summit"},
    "HOMER": {"peakid", "chr"},
    "Bioconductor": {"seqnames"},
    "Bioconductor's pairs": {"seqnames1"},
    "featureCounts": {"geneid", "chr"},
    "BioMart": {"chromosome/scaffold_name"},
    "biomaRt": {"chromosome_name"},
}

# A pair's columns are those above with a part's mark, which stands for the braces.
_MARKS = (
    ("enhancer_{}", "{}_enhancer", "enh_{}", "{}1", "{}_1", "{}a", "{}_a", "bin1_{}",
     "otherend_{}"),
    ("promoter_{}", "{}_promoter", "prom_{}", "{}2", "{}_2", "{}b", "{}_b", "bin2_{}", "bait_{}",
     "{}tss", "{}_tss", "tss_{}"),
)  # fmt: skip
# Other programs' names for the start and end of each part.
_ENDS = ((("x1", "s1"), ("x2", "e1")), (("y1", "s2"), ("y2", "e2")))
MIDPOINTS = ("fragmentmid1", "fragmentmid2")  # FitHiC's
# A promoter of one base. Single elements may have a start site too, but not under ABC's name.
_SITES = ("targetgenetss", "tss", "tss_pos", "tss_position", "gene_tss")


class PlaceColumns(NamedTuple):
    """With no start, the first column spells the place. With no end, the place is one base."""

    chrom: int
    start: int | None = None
    end: int | None = None
    strand: int | None = None


@lru_cache(1 << 10)
def key_of(name: str) -> str:
    name = re.sub(r" \(cmd=.*", "", name)  # HOMER adds its command line
    return re.sub(r"[\s_-]+", "_", name.strip("#\"' ").casefold())


def column_named(names: Iterable[str], role: str) -> str | None:
    """The one of these names that has the role."""
    by_key = {key_of(name): name for name in names}
    return next((by_key[key] for key in NAMES[role] if key in by_key), None)


def is_outcome(name: str) -> bool:
    return bool(_OUTCOMES.search(key_of(name)))


class Header:
    def __init__(self, path: str, cells: list[str]) -> None:
        self.path, self.cells = path, cells
        self.keys = [key_of(cell[:200]) for cell in cells]
        self._present = set(self.keys)

    @property
    def count_from(self) -> int:
        return int(any(names <= self._present for names in FROM_ONE.values()))

    @property
    def shown(self) -> list[str]:
        return [cell[:60] for cell in self.cells if cell][:50]

    def column(self, names: Iterable[str]) -> int | None:
        for key in filter(self._present.__contains__, map(key_of, names)):
            if self.keys.count(key) > 1:
                raise EpiframeError(f"{self.path} has two columns named '{key}'. Rename one.")
            return self.keys.index(key)
        return None

    def role(self, role: str) -> int | None:
        return self.column(NAMES[role])

    def lacks(self, name: str, role: str, value: str = "COLUMN") -> EpiframeError:
        return EpiframeError(
            f"{self.path} has no column '{name}'. {suggest(name, self.shown)}",
            Remedy("name the right one", role, value),
        )

    def element(self) -> PlaceColumns | None:
        return self._place(["{}"])

    def point(self) -> PlaceColumns | None:
        """A position, which counts from 1."""
        if (position := self.role("position")) is None or (chrom := self.role("chrom")) is None:
            return None
        return PlaceColumns(chrom, position, None, self.role("strand"))

    def pair(self, is_wanted: bool) -> tuple[PlaceColumns, PlaceColumns] | None:
        """Where a pair is wanted, a part that has no chromosome of its own shares the row's."""
        if first := self._place(_MARKS[0], 0, *NAMES["chrom"] * is_wanted) or self.element():
            if second := self._place(_MARKS[1], 1, *[self.keys[first.chrom]] * is_wanted):
                return first, second
            if (site := self.column(_SITES if is_wanted else _SITES[:1])) is not None:
                chrom = self.column(["tss_chr", "tss_chrom", "gene_chr", "gene_chrom"])
                return first, PlaceColumns(first.chrom if chrom is None else chrom, site)
        one, other = (self.column([f"{part}_name"]) for part in ("enhancer", "promoter"))
        return None if one is None or other is None else (PlaceColumns(one), PlaceColumns(other))

    def _place(
        self, marks: Iterable[str], part: int | None = None, *chroms: str
    ) -> PlaceColumns | None:
        def find(role: str, more: Iterable[str] = ()) -> int | None:
            return self.column([*(m.format(name) for m in marks for name in NAMES[role]), *more])

        starts, ends = ((), ()) if part is None else _ENDS[part]
        middle = None if part is None else self.column(MIDPOINTS[part : part + 1])
        start, end = find("start", starts), find("end", ends)
        if middle is None and None in (start, end):
            return None  # before looking for "chr1", which stands twice on a line of data
        if (chrom := find("chrom", chroms)) is None:
            return None
        return PlaceColumns(chrom, middle if start is None else start, end, find("strand"))
