"""No command's -o replaces what a run has saved."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import cli, random_dna, write_fasta, write_table

from epiframe.data.load import load


def contents():
    return {file: file.read_bytes() for file in Path().glob("[!c]*/**/*") if file.is_file()}


@pytest.mark.tracked
def test_no_command_replaces_a_file_of_a_run_a_sweep_or_the_store(monkeypatch):
    def load_with_a_file(*arguments):
        dataset, provenance = load(*arguments)
        return replace(dataset, artifacts={"Drawn.txt": "drawn\n"}), provenance

    monkeypatch.setattr("epiframe.experiment.pipeline.load", load_with_a_file)
    settings = [*write_table(rows=100), "model=lr", "encoder.k=2"]
    cli(*settings, "output=run")
    cli("-m", *settings, "output=sweep")
    shutil.copytree(Path(__file__).parents[1] / "files/run_without_controls", "old")
    Path("old/negatives.bed").write_text("chr1\t0\t9\n")
    Path("link.tsv").symlink_to("run/predictions.tsv")
    Path("alias").symlink_to("sweep/0")
    genome = random_dna(np.random.default_rng(0), 300)
    write_fasta("g.fa", [genome], ["chr1"])
    Path("v.vcf").write_text(f"chr1\t150\t.\t{genome[149]}\t{genome[149]}A\n")
    commands = [
        ["predict", "run/model.skops", "rows.tsv"],
        ["evaluate", "run/model.skops", "rows.tsv"],
        ["encode", "rows.tsv"],
        ["scan", "run/model.skops", "g.fa"],
        ["variants", "run/model.skops", "v.vcf", "--genome", "g.fa"],
        ["explain", "run/model.skops", "g.fa"],
        ["compare", "run"],
    ]
    targets = ["run/metrics.json", "run/Drawn.txt", "sweep/0/predictions.tsv", "link.tsv"]
    targets += ["sweep/multirun.yaml", "alias/members.tsv", "old/negatives.bed", "mlruns/mlflow.db"]
    targets += [next(Path("mlruns").rglob("report.html")), "none/../run/groups.tsv"]
    before = contents()
    for command in commands:
        for target in targets + ["run/METRICS.json"] * (command[0] != "explain"):
            assert "Give -o" in cli(*command, "-o", target, code=1).output
    assert contents() == before

    for _ in range(2):  # a user's own files may be written again, in a run's folder too
        cli(*commands[0], "-o", "run/scores.tsv")
        cli(*commands[1], "-o", "metrics.json")
