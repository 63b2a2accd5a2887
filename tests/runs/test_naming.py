"""A run's name, and the command that repeats it."""

import html
import re
import shlex
from itertools import count
from pathlib import Path

import pytest
from support import cli, read_tsv, write_table

import epiframe
from epiframe.config.replay import typed_settings


def title_and_command(folder):
    page = Path(folder, "report.html").read_text()
    found = re.search(r"<title>(.*?)</title>.*To repeat this run</h2>\s*<pre>(.*?)<", page, re.S)
    return map(html.unescape, found.groups())


@pytest.mark.parametrize(
    "timed",
    [
        ["model=lr", "encoder=subsequence", "encoder.k=3", "tune=tpe", "tune.seconds=2"],
        ["pool.encoders=[eiip,cksnap,kmer]", "model=lr", "ensemble=blend", "budget=1"],
    ],
    ids=["tune.seconds", "budget"],
)
def test_the_report_s_command_repeats_a_run_on_a_faster_machine(timed, monkeypatch):
    def set_clock(now):
        monkeypatch.setattr("epiframe.jit.clock", now)

    set_clock(count().__next__)
    cli(*write_table("my rows.tsv", rows=100), *timed, "output=first run")
    title, command = title_and_command("first run")
    assert "path=my rows.tsv" in title
    set_clock(lambda: 0)
    for folder in ("second", "third"):
        cli(*shlex.split(command)[1:], f"output={folder}")
        assert read_tsv(f"{folder}/predictions.tsv").equals(read_tsv("first run/predictions.tsv"))
        assert read_tsv(f"{folder}/members.tsv").member.equals(
            read_tsv("first run/members.tsv").member
        )
        again, command = title_and_command(folder)
        assert again == title


def test_a_name_counts_the_members_in_use_and_tells_what_a_replay_changed():
    pool = ["pool.encoders=[{name:kmer,grid:{k:[1,2,4]}}]", "model=lr", "ensemble=blend"]
    first = epiframe.run([*write_table(), *pool])
    used = sum(report.used for report in first.members[0])
    assert first.name == f"blend of {used} out of 3 on table, path=rows.tsv"
    assert epiframe.run(["seed=1"], first.folder, "run").name.endswith("path=rows.tsv, seed=1")


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("[data/pos.fa,/home/me/neg.fa]", "[pos.fa,neg.fa]"),
        ("""["a,b/p\u00f3s.fa", 'c/neg.fa']""", "[p\u00f3s.fa,neg.fa]"),
        ("{K562:peaks/k.bed, HepG2:peaks/h.bed}", "{K562:k.bed,HepG2:h.bed}"),
        ('"data/a,b.fa"', "a,b.fa"),
    ],
)
def test_a_name_holds_each_file_without_its_folder(typed, shown):
    assert typed_settings({}, [f"dataset.test={typed}"]) == {"dataset.test": shown}
