from hypothesis import given
from hypothesis import strategies as st

from epiframe.core.sequences import Sequences


@given(st.integers(0, 1100), st.sampled_from("ACGTacgtNURn"), st.integers(0, 9))
def test_long_sequences_are_translated_like_short_ones(at, letter, before):
    plain = "AcGTtGCa" * 137
    text = plain[:at] + letter + plain[at:]
    expected = text.upper().replace("U", "T").replace("R", "N")
    assert [*Sequences.of(["A" * before, text])] == ["A" * before, expected]
