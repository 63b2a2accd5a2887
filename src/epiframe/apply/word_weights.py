"""`epiframe encode --weights`: a gapped k-mer SVM's score for every word, as deltaSVM reads it."""

from pathlib import Path

import numpy as np

from epiframe import progress
from epiframe.core.sequences import Sequences
from epiframe.errors import EpiframeError
from epiframe.learners.gkm.prediction import WordWeights
from epiframe.learners.gkm.table import reverse_complements
from epiframe.model.model import Model
from epiframe.tables import text_output

_WORDS_AT_ONCE = 1 << 16


def write_word_weights(model: Model, path: Path | None) -> None:
    """A word, a tab and its score as a sequence of its own: what ls-gkm gives for all words."""
    members = [member for layer in model.predictor.layers for member in layer.members]
    found = [member.learner for member in members if isinstance(member.learner, WordWeights)]
    if len(found) != 1 or model.n_parts > 1 or len(model.classes) > 2:
        raise EpiframeError(
            "Word weights need a model of two classes of single sequences, with one gkm member. "
            "Train one with model=gkm."
        )
    (weights,), length = found, len(found[0].likeness) - 1
    words = np.arange(4**length)
    if weights.both_strands:
        words = words[words <= reverse_complements(length)]
    with text_output(path) as file:
        file.write("#word\tweight\n")  # deltasvm.pl skips the first line, whatever it holds
        for first in range(0, len(words), _WORDS_AT_ONCE):
            bases = words[first : first + _WORDS_AT_ONCE, None] >> 2 * np.arange(length)[::-1] & 3
            scores = weights.outputs(some := Sequences.from_matrix(bases))[:, 0].tolist()
            file.write("".join(map("{}\t{:.6g}\n".format, some, scores)))
    if len(members) > 1:
        progress.note("These are the weights of the gkm member alone, not of the whole model.")
    if not weights.both_strands:
        progress.note(
            "This model tells the strands apart, so a word and its reverse complement each have a "
            "line. deltaSVM pools them: for it, train with strand=both."
        )
