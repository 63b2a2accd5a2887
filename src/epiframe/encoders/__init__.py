"""Encoders: scikit-learn transformers from lists of DNA strings to matrices."""

from epiframe.encoders.base import Encoder, Factors
from epiframe.encoders.batch import encode
from epiframe.encoders.composition import CKSNAP, Kmer
from epiframe.encoders.counts import Counts
from epiframe.encoders.gapped import GappedKmer
from epiframe.encoders.physicochemical import DPCP, EIIP, TPCP
from epiframe.encoders.positional import OneHot, Positional
from epiframe.encoders.pseudo import PseKNC, PseKNC1
from epiframe.encoders.subsequence import Subsequence

__all__ = [
    "CKSNAP",
    "DPCP",
    "EIIP",
    "TPCP",
    "Counts",
    "Encoder",
    "Factors",
    "GappedKmer",
    "Kmer",
    "OneHot",
    "Positional",
    "PseKNC",
    "PseKNC1",
    "Subsequence",
    "encode",
]
