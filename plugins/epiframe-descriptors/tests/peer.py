"""Runs iFeatureOmegaCLI 1.0.2, in a Python that has it. As a script, it writes peer_values.npz.

python -m venv peer
peer/bin/pip install 'numpy<2' pandas scikit-learn matplotlib biopython networkx rdkit
peer/bin/pip install --no-deps iFeatureOmegaCLI==1.0.2
peer/bin/python plugins/epiframe-descriptors/tests/peer.py
"""

import tempfile
from pathlib import Path

import numpy as np

VALUES = Path(__file__).with_name("peer_values.npz")
SIX = ["Twist", "Tilt", "Roll", "Shift", "Slide", "Rise"]
TWELVE = [
    *["Bendability-DNAse", "Bendability-consensus", "Trinucleotide GC Content"],
    *["Nucleosome positioning", "Consensus_roll", "Consensus_Rigid", "Dnase I", "Dnase I-Rigid"],
    *["MW-Daltons", "MW-kg", "Nucleosome", "Nucleosome-Rigid"],
]
# The descriptors that epiframe has built in, with the parameters that give iLearnPlus's defaults.
BUILT_IN = {
    "kmer": {"k": 3},
    "cksnap": {"gaps": [0, 1, 2, 3]},
    "subsequence": {"delta": 0},
    "dpcp": {"properties": SIX},
    "tpcp": {"properties": TWELVE},
}
PLUGIN = """NAC DNC TNC RCKmer Mismatch PseEIIP ASDC MMI Z_curve_9bit Z_curve_12bit Z_curve_36bit
    Z_curve_48bit Z_curve_144bit binary PS2 PS3 PS4 NCP EIIP DBE ANF LPDF ENAC DPCP_type2 TPCP_type2
    PSTNPss PSTNPds KNN NMBroto Moran Geary DAC DCC DACC TAC TCC TACC PseDNC PseKNC PCPseDNC
    PCPseTNC SCPseDNC SCPseTNC""".split()  # noqa: SIM905
DESCRIPTORS = BUILT_IN | {name: {} for name in PLUGIN}

_THEIR_NAMES = {
    **dict.fromkeys(["kmer", "DNC", "TNC"], "Kmer type 1"),
    **{"cksnap": "CKSNAP type 1", "RCKmer": "RCKmer type 1", "subsequence": "Subsequence"},
    **{"dpcp": "DPCP", "tpcp": "TPCP", "DPCP_type2": "DPCP type2", "TPCP_type2": "TPCP type2"},
}


def made_up(rows, length):
    codes = np.random.RandomState(length).randint(4, size=(rows, length))
    return [row.tobytes().decode() for row in np.frombuffer(b"ACGT", np.uint8)[codes]]


def prepare(name, training, testing=()):
    """A function that computes the peer's matrix. The training rows' labels alternate, from 0."""
    from iFeatureOmegaCLI import iDNA

    with tempfile.NamedTemporaryFile("w") as file:
        for i, sequence in enumerate([*training, *testing]):
            purpose = "training" if i < len(training) else "testing"
            print(f">s{i}|{i % 2}|{purpose}\n{sequence}", file=file, flush=True)
        dna = iDNA(file.name)
    if name == "DNC":
        dna._iDNA__default_para_dict["Kmer type 1"]["kmer"] = 2

    def compute():
        if name in ("DCC", "DACC", "TCC", "TACC"):
            # get_descriptor gives auto covariance for these, so the right routines are called.
            found = dna._iDNA__check_acc_arguments(name, "DNA", dna._iDNA__default_para)
            getattr(dna, f"_make_{name[1:].lower()}_vector")(*found[:3], name)
        else:
            dna.get_descriptor(_THEIR_NAMES.get(name, name))
        return dna.encodings.to_numpy(float)

    return compute


if __name__ == "__main__":
    sequences = made_up(44, 29)
    training, testing = sequences[:41], sequences[41:]
    values = {name: prepare(name, training, testing)()[-3:] for name in DESCRIPTORS}
    np.savez_compressed(VALUES, training=training, testing=testing, **values)
