import re
from pathlib import Path
from typing import Protocol

from epiframe.core import protocols
from epiframe.core.protocols import ReadsRows, Tunable, offers
from epiframe.encoders import Kmer
from epiframe.encoders.joined import Joined

GUIDE = Path(__file__).parents[2] / "docs/reference/plugins.md"


def test_the_guide_lists_every_hook():
    cells = re.findall(r"^\| (`.+?) \|", GUIDE.read_text("utf-8"), re.M)
    listed = set(re.findall(r"\w+", " ".join(cells)))
    hooks = [c for c in vars(protocols).values() if Protocol in getattr(c, "__bases__", ())]
    names = {name for hook in hooks for name in (*vars(hook), *hook.__annotations__)}
    assert listed == {name for name in names if name[0] != "_"} - {"transform"}  # scikit-learn's


def test_a_flag_that_is_false_is_not_offered():
    assert offers(Joined(["kmer", "distance"]), ReadsRows)
    assert not offers(Joined(["kmer"]), ReadsRows)
    assert offers(Kmer(), Tunable)
    assert not offers(object(), Tunable)
