"""Encoders: scikit-learn transformers from lists of DNA strings to matrices."""

from epiframe.encoders.base import LONGEST_LAG, Encoder, Factors, word_length
from epiframe.encoders.batch import encode
from epiframe.encoders.composition import CKSNAP, Kmer
from epiframe.encoders.counts import Counts, word_names
from epiframe.encoders.gapped import GappedKmer
from epiframe.encoders.known_motifs import Motifs
from epiframe.encoders.physicochemical import DPCP, EIIP, POTENTIALS, TPCP
from epiframe.encoders.positional import OneHot, Positional
from epiframe.encoders.properties import STEP_PARAMETERS, property_table
from epiframe.encoders.pseudo import PseKNC, PseKNC1, Pseudo
from epiframe.encoders.subsequence import Subsequence
from epiframe.jit import kernel

__all__ = [
    "CKSNAP",
    "DPCP",
    "EIIP",
    "LONGEST_LAG",
    "POTENTIALS",
    "STEP_PARAMETERS",
    "TPCP",
    "Counts",
    "Encoder",
    "Factors",
    "GappedKmer",
    "Kmer",
    "Motifs",
    "OneHot",
    "Positional",
    "PseKNC",
    "PseKNC1",
    "Pseudo",
    "Subsequence",
    "encode",
    "kernel",
    "property_table",
    "word_length",
    "word_names",
]
