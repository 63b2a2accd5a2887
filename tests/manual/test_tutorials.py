"""The quick start, the tutorials and the notebook, run as written on small stand-in files."""

import gzip
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pybigtools
import pytest
from support import cli, random_dna, read_tsv, write_fasta

from epiframe.cli import main

ROOT = Path(__file__).parents[2]
TUTORIALS = ROOT / "docs/tutorials"
SITE = "GCCACCAGGGGGCGC"  # CTCF's


def follow(page):
    """Runs the page's `epiframe` commands. Files that its text points to must then be there."""
    text = page.read_text("utf-8")
    blocks = "".join(re.findall(r"```sh\n(.*?)```", text, flags=re.DOTALL)).replace("\\\n", " ")
    commands = re.findall(r"^epiframe (.+)", blocks, flags=re.MULTILINE)
    assert commands
    for command in commands:
        name, *arguments = shlex.split(command.replace("budget=60", "budget=3"), comments=True)
        if name == "serve":  # it would never end, so its arguments are only parsed
            main.commands[name].make_context(name, arguments)
        else:
            cli(name, *arguments)
    for file in re.findall(r"`([\w/]+\.(?:html|svg|tsv|bed))`", text):
        assert Path(file).exists()


def metrics(run):
    return json.loads(Path(run, "metrics.json").read_text("utf-8"))


def with_sites(rng, length, copies):
    """Random DNA, with the first site at its middle."""
    dna = random_dna(rng, length)
    for start in range(length // 2, length // 2 + 20 * copies, 20):
        dna = dna[:start] + SITE + dna[start + len(SITE) :]
    return dna


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("page", "peaks", "genome", "variants"),
    [
        (ROOT / "README.md", "peaks.narrowPeak", "hg38.fa", "snps.vcf"),
        (TUTORIALS / "peaks.md", "ctcf.narrowPeak", "chr20.fa.gz", "snps.tsv"),
    ],
    ids=["readme", "tutorial"],
)
def test_from_peaks(rng, page, peaks, genome, variants):
    summits = range(2000, 600_000, 4000)
    fasta = ">chr20\n" + "".join(with_sites(rng, 4000, 4) for _ in summits) + "\n"
    Path(genome).write_bytes((gzip.compress if genome.endswith(".gz") else bytes)(fasta.encode()))
    Path(peaks).write_text(
        "".join(f"chr20\t{at - 99}\t{at + 99}\t.\t0\t.\t9\t-1\t-1\t99\n" for at in summits)
    )
    snps = pd.DataFrame({"#CHROM": "chr20", "POS": np.array(summits[:20]) + 10, "ID": "."})
    snps = snps.assign(REF=SITE[9], ALT="T", QUAL=".", FILTER=".", INFO=".")
    if variants.endswith(".vcf"):
        snps.to_csv(variants, sep="\t", index=False)
    else:
        header = ["chrom", "pos", "ref", "alt"]
        snps.iloc[:, [0, 1, 3, 4]].to_csv(variants, sep=" ", header=header, index=False)

    follow(page)

    assert read_tsv("effects.tsv").delta_log_odds.median() < 0
    calls = pd.read_csv("calls.bed", sep="\t", header=None)
    assert np.mean([((calls[1] <= at) & (at < calls[2])).any() for at in summits]) > 0.5


@pytest.fixture
def reporter_assay(rng):
    """Activity follows the number of sites."""
    for name in ("library.tsv", "more.tsv"):
        copies = np.arange(240) % 3
        sequences = [with_sites(rng, 80, each) for each in copies]
        table = pd.DataFrame({"seq": sequences, "mean_value": rng.normal(copies, 0.2)})
        table.to_csv(name, sep="\t", index=False)
    write_fasta("designs.fa", [with_sites(rng, 80, each) for each in (0, 2)])


def test_a_reporter_assay(reporter_assay):
    follow(TUTORIALS / "reporter-assay.md")

    without, with_two = read_tsv("predicted.tsv").score
    assert without < 1 < with_two
    assert "delta" in read_tsv("explained/effects.tsv")


def test_the_notebook(reporter_assay, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    cells = json.loads((TUTORIALS / "notebook.ipynb").read_text("utf-8"))["cells"]
    names = {}
    for cell in cells:
        if cell["cell_type"] == "code":
            assert cell["outputs"] == []
            exec("".join(cell["source"]), names)

    assert names["more"].predicted.corr(names["more"].mean_value) > 0.7
    assert names["motifs"].table.effect[0] > 0


def test_links(rng):
    genes = np.arange(600) // 6
    sites = 3_000_000 * (genes + 1)
    starts = sites + 10_000 * (1 + np.arange(600) % 6) ** 2
    signal = rng.lognormal(0, 1, 600)
    pairs = pd.DataFrame({"chrom": [f"chr{gene % 10 + 1}" for gene in genes], "chromStart": starts})
    pairs = pairs.assign(
        chromEnd=starts + 500, chrTSS=pairs.chrom, startTSS=sites, endTSS=sites + 1
    )
    pairs[["DHS.RPM", "H3K27ac.RPM"]] = signal[:, None] * rng.uniform(0.9, 1.1, (600, 2))
    pairs["measuredGeneUbiquitousExpressed"] = np.arange(600) % 3 == 0
    pairs["Regulated"] = signal / (starts - sites) > 4e-5
    pairs.loc[0, ["startTSS", "endTSS"]] = 0
    pairs.to_csv("crispr.tsv.gz", sep="\t", index=False)
    steps = sorted(zip(pairs.chrom, starts.tolist(), (starts + 500).tolist(), signal, strict=True))
    for name in ("k562_dnase", "k562_h3k27ac", "liver_dnase", "liver_h3k27ac"):
        pybigtools.open(f"{name}.bw", "w").write(dict.fromkeys(pairs.chrom, 10**9), iter(steps))
    pairs.iloc[:, :3].to_csv("liver.bed", sep="\t", header=False, index=False)
    Path("genes.gtf").write_text(f'chr2\t.\tgene\t{sites[6]}\t6900000\t.\t+\t.\tgene_id "g1";\n')

    follow(TUTORIALS / "links.md")

    assert metrics("links")["test"]["auroc"] > 0.75
    assert len(read_tsv("liver.tsv")) == 6


def test_the_papers(rng, monkeypatch):
    monkeypatch.setattr(
        "epiframe.data.download.Download.fetch", lambda file: Path(Path(file.name).name)
    )
    for copies, kind in enumerate(("Non", "Weak", "Strong")):
        sequences = [with_sites(rng, 200, 2 * copies) for _ in range(60)]
        write_fasta(f"B_{kind}Enhancer.txt", sequences[:45])
        write_fasta(f"I_{kind}Enhancer.txt", sequences[40:])
    write_fasta("new.fa", [with_sites(rng, 200, each) for each in (0, 4)])
    lines = ["enhancer_name,promoter_name,label"]
    for row in range(200):  # the five pairs of a promoter share their label
        site = 100_000 * (row // 5 + 1)
        starts = (site + 20_000 + 200 * (row % 5), site)
        lines.append("".join(f"NHEK|chr1:{at}-{at + 200}," for at in starts) + str(row // 5 % 2))
    Path("NHEK.csv").write_text("\n".join(lines))

    follow(TUTORIALS / "papers.md")

    assert [*read_tsv("classes.tsv").predicted] == ["non-enhancer", "strong"]
    assert metrics("el_paper")["split"]["crossed"] > 0 == metrics("el")["split"]["crossed"]
    assert metrics("leaky")["test"]["auroc"] > 0.9 > metrics("fair")["test"]["auroc"]
