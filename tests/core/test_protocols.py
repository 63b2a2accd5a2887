import re
from pathlib import Path
from typing import Protocol

from epiframe.core import protocols
from epiframe.core.protocols import ReadsRows, Tunable, offers
from epiframe.encoders import Kmer
from epiframe.encoders.joined import Joined

GUIDE = Path(__file__).parents[2] / "docs" / "plugins.md"


def test_the_guide_lists_every_hook():
    listed = dict(re.findall(r"^\| [\w ]+ \| `(\w+)` \| `(\w+)", GUIDE.read_text("utf-8"), re.M))
    hooks = {n: c for n, c in vars(protocols).items() if Protocol in getattr(c, "__bases__", ())}
    assert set(listed) == set(hooks)
    for name, hook in hooks.items():
        assert hasattr(hook, listed[name]) or listed[name] in hook.__annotations__


def test_a_flag_that_is_false_is_not_offered():
    assert offers(Joined(["kmer", "distance"]), ReadsRows)
    assert not offers(Joined(["kmer"]), ReadsRows)
    assert offers(Kmer(), Tunable)
    assert not offers(object(), Tunable)
