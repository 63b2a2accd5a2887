import pytest

import epiframe
from epiframe.core.alphabet import reverse_complement
from epiframe.data.genome.windows import open_genome
from epiframe.evaluation.splits import Split

pytestmark = pytest.mark.usefixtures("real_data")

DECOY = ["dataset=targetfinder", "dataset.cell_line=NHEK", "dataset.genome=decoy"]
# Smaller than the defaults, to keep the suite short, and still able to memorise.
MEMORISER = ["encoder.k=3", "model.n_estimators=100", "model.learning_rate=0.1"]


@pytest.mark.parametrize("coordinates", [True, False])
def test_decoy_dna_scores_chance_unless_the_split_leaks(coordinates):
    data = DECOY
    if not coordinates:
        rows = epiframe.load_dataset(DECOY).to_frame().sample(frac=1, random_state=0)
        rows[["enhancer", "promoter", "label"]].to_csv("rows.csv", index=False)
        data = ["dataset=table", "dataset.path=rows.csv"]
    honest = epiframe.run([*data, *MEMORISER, "split.folds=5"]).metrics
    assert 0.4 < honest["test"]["auroc"] < 0.6
    assert 0.4 < honest["validation"]["auroc"] < 0.6
    assert honest["split"]["crossed"] == 0
    leaky = epiframe.run([*data, *MEMORISER, "split=random"]).metrics
    assert leaky["test"]["auroc"] > 0.9
    assert leaky["split"]["crossed"] > 2000


@pytest.mark.parametrize("task", ["enhancer", "strength", "both"])
def test_no_default_ienhancer_run_trains_on_a_copy_of_a_test_row(task):
    dataset = epiframe.load_dataset(["dataset=ienhancer", f"dataset.task={task}"])

    def copies(split):
        ((train, test),) = split.plan(dataset, 0).folds
        seen = {row.sequences[0] for row in dataset.rows[train]}
        seen |= set(map(reverse_complement, seen))
        return sum(row.sequences[0] in seen for row in dataset.rows[test])

    assert (copies(Split()), copies(Split("given"))) == (0, 100)


def test_ienhancer():
    metrics = epiframe.run(["encoder=pseknc", "model=xgb", "dataset=ienhancer"]).metrics
    assert metrics["test"]["auroc"] == pytest.approx(0.81, abs=0.03)


def test_the_published_ensemble_under_the_paper_s_protocol():
    settings = ["experiment=ienhancer_el_published", "dataset=ienhancer", "dataset.task=both"]
    first, second = epiframe.run([*settings, "split=given"]).metrics["layers"]
    assert first["test"]["auroc"] > 0.8173 - 0.02  # Table 4 of the paper
    assert second["test"]["auroc"] > 0.6801 - 0.02


def test_targetfinder_on_the_real_genome(real_data):
    if not (file := real_data / "genome/hg19_chr20_chrX.fa.gz").exists():
        pytest.skip("the genome is not among the downloads")
    genome = f"dataset.genome={file}"
    dataset = epiframe.load_dataset([*DECOY[:2], genome, "dataset.missing=skip"])
    assert dataset.class_counts() == {"0": 979, "1": 61}
    assert {tuple(lengths) for lengths in dataset.lengths()} == {(3000, 2000)}
    with pytest.raises(epiframe.EpiframeError, match=r"NHEK\.csv, line 2.*chr1.*lacks"):
        epiframe.load_dataset([*DECOY[:2], genome])


def test_bengi_on_the_real_genome(real_data):
    if not (file := real_data / "genome/hg19_chr20_chrX.fa.gz").exists():
        pytest.skip("the genome is not among the downloads")
    data = ["dataset=bengi", "dataset.name=HeLa.HiC", f"dataset.genome={file}"]
    dataset = epiframe.load_dataset([*data, "dataset.missing=skip"])
    assert dataset.class_counts() == {"0": 2122, "1": 170}
    assert dataset.repeats()["repeated"] > 0
    row = next(row for row in dataset.rows if row.places[1].strand == "-")
    forward = open_genome(file, 0).fetch(*row.places[1][:3]).upper()
    assert row.sequences[1] == reverse_complement(forward)
