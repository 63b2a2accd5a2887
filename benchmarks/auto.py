"""`experiment=auto` beside its rivals. Needs EPIFRAME_DATA, with its `genome/` and `practice/`.

python benchmarks/auto.py ienhancer [BUDGET]
python benchmarks/auto.py bengi [BUDGET]
python benchmarks/auto.py practice PYTHON [BUDGET]  # an interpreter with autogluon.tabular

AutoGluon gets the run's own training and test rows, as k-mer and one-hot features, and the same
seconds for its fit alone.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import print_header, print_row, run
from sklearn.metrics import roc_auc_score

import epiframe
from epiframe.encoders import Kmer, OneHot
from epiframe.evaluation.splits import Split

DATA = Path(os.environ["EPIFRAME_DATA"]).resolve()
PRACTICE = {
    "mouse TATA promoters": [
        "dataset=fasta",
        f"dataset.positive={DATA}/practice/Mouse_tata.fa",
        f"dataset.negative={DATA}/practice/Mouse_nonprom.fa",
    ],
    **{
        name: [
            "dataset=table",
            f"dataset.path={DATA}/practice/{name}_train.tsv",
            f"dataset.test={DATA}/practice/{name}_test.tsv",
        ]
        for name in ("6mA_S.cerevisiae", "4mC_Tolypocladium")
    },
}
AUTOGLUON = """
import json, sys
import pandas as pd
from autogluon.tabular import TabularPredictor

predictor = TabularPredictor("label", eval_metric="roc_auc", verbosity=0)
predictor.fit(pd.read_csv("train.csv"), time_limit=float(sys.argv[1]))
print(json.dumps(predictor.predict_proba(pd.read_csv("test.csv"))[1].tolist()))
"""


def autogluon(python: str, settings: list[str], budget: str) -> float:
    dataset = epiframe.load_dataset(settings)
    (fold,) = Split().plan(dataset, seed=0).folds
    sequences = list(dataset.sequences[dataset.parts[:, 0]])
    table = pd.DataFrame(np.hstack([each.fit_transform(sequences) for each in (Kmer(), OneHot())]))
    with tempfile.TemporaryDirectory() as folder:
        table.assign(label=dataset.labels).iloc[fold.train].to_csv(
            f"{folder}/train.csv", index=False
        )
        table.iloc[fold.test].to_csv(f"{folder}/test.csv", index=False)
        printed = subprocess.check_output([python, "-c", AUTOGLUON, budget], cwd=folder)
    return roc_auc_score(dataset.labels[fold.test], json.loads(printed.splitlines()[-1]))


def auto(settings: list[str], budget: str) -> tuple[dict, str]:
    metrics, whole = run("experiment=auto", f"budget={budget}", *settings)
    print(*metrics["auto"], sep="\n", file=sys.stderr)
    return metrics, f"{whole.seconds:.0f} of {budget}"


def practice(python: str, budget: str = "60") -> None:
    print_header("data", "`auto`", "its seconds", "`kmer` + `lgbm`", "AutoGluon")
    for name, settings in PRACTICE.items():
        (metrics, seconds), (plain, _) = auto(settings, budget), run(*settings)
        theirs = autogluon(str(Path(python).absolute()), settings, budget)
        scores = (f"{score:.4f}" for score in (plain["test"]["auroc"], theirs))
        print_row(name, f"{metrics['test']['auroc']:.4f}", seconds, *scores)


def ienhancer(budget: str = "300") -> None:
    print_header("task", "`auto`", "its seconds", "`ienhancer_el_published`")
    for task in ("enhancer", "strength"):
        settings = ["dataset=ienhancer", f"dataset.task={task}", "split.folds=5"]
        metrics, seconds = auto(settings, budget)
        published, _ = run("experiment=ienhancer_el_published", *settings)
        print_row(task, metrics["test"]["auroc"], seconds, published["test"]["auroc"])


def bengi(budget: str = "300") -> None:
    data = ["dataset=bengi", "dataset.name=GM12878.RNAPII-ChIAPET", "dataset.missing=skip"]
    genome = f"dataset.genome={DATA}/genome/hg19_chr20_chrX.fa.gz"
    metrics, seconds = auto([*data, genome, "split.folds=5"], budget)
    print_header("`auto`", "its seconds", "distance alone")
    print_row(metrics["test"]["auroc"], seconds, metrics["controls"]["distance"]["auroc"])


if __name__ == "__main__":
    {"practice": practice, "ienhancer": ienhancer, "bengi": bengi}[sys.argv[1]](*sys.argv[2:])
