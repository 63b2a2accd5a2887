"""A model's motifs and their sites, as tables and in MEME's format."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from epiframe.apply.effects import as_frame
from epiframe.apply.mutagenesis import located
from epiframe.core.alphabet import BASES
from epiframe.core.examples import Examples
from epiframe.model.model import Model
from epiframe.motifs.library import Library
from epiframe.motifs.matching import Match
from epiframe.motifs.scanning import Sites
from epiframe.tables import TableColumns

if TYPE_CHECKING:
    import pandas as pd

_AMBIGUOUS = {"AG": "R", "CT": "Y", "CG": "S", "AT": "W", "GT": "K", "AC": "M"}


@dataclass(frozen=True, eq=False)
class Motif:
    matrix: np.ndarray  # positions x the shares of A, C, G and T
    matches: list[Match]  # the best first
    effects: np.ndarray  # of planting a site, on each output
    output: int  # the one that it drives most
    weight: float  # the importance of its sites to that output
    sites: Sites  # their sequences are the rows' parts, row by row

    @property
    def title(self) -> str:
        return self.matches[0].name if self.matches else self.consensus

    @property
    def consensus(self) -> str:
        """In IUPAC codes, after Cavener (1987)."""
        letters = []
        for shares in self.matrix:
            *_, second, first = np.argsort(shares, kind="stable")
            if shares[first] > max(0.5, 2 * shares[second]):
                letters.append(BASES[first])
            else:
                both = "".join(sorted(BASES[first] + BASES[second]))
                letters.append(_AMBIGUOUS[both] if shares[[first, second]].sum() > 0.75 else "N")
        return "".join(letters)


@dataclass(frozen=True, eq=False, repr=False)
class Motifs:
    """The weightiest first. `table` and `sites` are motifs.tsv and sites.tsv."""

    model: Model
    rows: Examples
    library: Library
    motifs: list[Motif]
    notes: list[str]

    def __len__(self) -> int:
        return len(self.motifs)

    def __repr__(self) -> str:
        return f"<epiframe motifs: {', '.join(self.titles) or ' '.join(self.notes)}>"

    @property
    def titles(self) -> list[str]:
        return [own.title for own in self.motifs]

    @property
    def table(self) -> "pd.DataFrame":
        return as_frame([self.columns()])

    @property
    def sites(self) -> "pd.DataFrame":
        return as_frame([self.site_columns()])

    @property
    def outputs(self) -> list[str]:
        """What `Motif.effects` are on."""
        return [self.model.classes[place] for place in self.model.target.shown_columns("").values()]

    def share(self, motif: Motif) -> float:
        """Of the rows, those that have a site."""
        return len(np.unique(motif.sites.sequences // self.rows.n_parts)) / len(self.rows)

    def offsets(self, motif: Motif) -> np.ndarray:
        """Of each site's middle, from the middle of its sequence."""
        lengths = self.rows.lengths().ravel()[motif.sites.sequences]
        return np.asarray(motif.sites.starts + (len(motif.matrix) - lengths) / 2)

    def columns(self) -> TableColumns:
        motifs, best = self.motifs, [own.matches[0] if own.matches else None for own in self.motifs]
        columns: dict[str, list[Any]] = {
            "rank": [*range(1, len(motifs) + 1)],
            "consensus": [own.consensus for own in motifs],
            "match": [own and own.name for own in best],
            "match_id": [own and own.id for own in best],
            "p_value": [own and own.p_value for own in best],
            "effect": [float(own.effects[own.output]) for own in motifs],
            "sites": [len(own.sites.bits) for own in motifs],
            "share_of_rows": [*map(self.share, motifs)],
            "median_offset": [float(np.median(self.offsets(own))) for own in motifs],
            "other_matches": [" ".join(each.name for each in own.matches[1:]) for own in motifs],
        }
        if len(outputs := self.outputs) > 1:
            columns["target"] = [outputs[own.output] for own in motifs]
            for index, name in enumerate(self.model.target.shown_columns("effect")):
                columns[name] = [float(own.effects[index]) for own in motifs]
        return columns

    def site_columns(self) -> TableColumns:
        """Positions count from 1 along the row; `start` and `end` are the genome's, as in BED."""
        none = Sites(*(np.zeros(0, int) for _ in Sites._fields))
        each = [
            own.sites._replace(motifs=0 * own.sites.motifs + n) for n, own in enumerate(self.motifs)
        ]
        sites, rows = Sites(*map(np.concatenate, zip(none, *each, strict=True))), self.rows
        row, part = np.divmod(sites.sequences, rows.n_parts)
        lengths = np.array([len(own.matrix) for own in self.motifs], int)[sites.motifs]
        columns = {"rank": sites.motifs + 1, "motif": np.array(self.titles, object)[sites.motifs]}
        columns |= located(rows, row, part) | {"position": sites.starts + 1}
        reverse = sites.reverse > 0
        firsts = rows.sequences.bounds[rows.parts[row, part]] + sites.starts
        columns["sequence"] = np.asarray(rows.sequences.windows(firsts, lengths, reverse))
        if rows.windows.shape[1]:
            windows = rows.windows[row, part]
            turned = windows.strand == "-"
            start = np.where(
                turned, windows.end - sites.starts - lengths, windows.start + sites.starts
            )
            columns |= {"chrom": windows.chrom, "start": start, "end": start + lengths}
            reverse = reverse ^ turned
        columns |= {
            "strand": np.where(reverse, "reverse", "forward"),
            "bits": sites.bits.astype(float).round(2),
        }
        return {name: own.tolist() for name, own in columns.items()}

    def as_meme(self) -> str:
        """MEME's minimal format."""
        lines = ["MEME version 4\n\nALPHABET= ACGT\n\nstrands: + -\n"]
        lines.append("Background letter frequencies\nA 0.25 C 0.25 G 0.25 T 0.25\n")
        for rank, (motif, title) in enumerate(zip(self.motifs, self.titles, strict=True), start=1):
            sizes = f"alength= 4 w= {len(motif.matrix)} nsites= {len(motif.sites.bits)} E= 0"
            lines.append(f"MOTIF motif_{rank} {'_'.join(title.split())}")
            lines.append(f"letter-probability matrix: {sizes}")
            lines += [*(" ".join(f"{share:.6f}" for share in row) for row in motif.matrix), ""]
        return "\n".join([*lines, ""])
