"""What the default model scores on meaningless DNA, under each split.

python benchmarks/leakage.py
"""

import tempfile

from measure import print_header, print_row, run

import epiframe

DECOY = ["dataset=targetfinder", "dataset.cell_line=NHEK", "dataset.genome=decoy"]

if __name__ == "__main__":
    print_header("rows", "split", "test AUROC", "test AUPR", "validation AUROC")
    with tempfile.TemporaryDirectory() as folder:
        rows = epiframe.load_dataset(DECOY).to_frame().sample(frac=1, random_state=0)
        rows[["enhancer", "promoter", "label"]].to_csv(f"{folder}/rows.csv", index=False)
        table = ["dataset=table", f"dataset.path={folder}/rows.csv"]
        for name, data in (("with coordinates", DECOY), ("shuffled, sequences only", table)):
            for split in ("split.folds=5", "split=random"):
                metrics, _ = run(*data, split)
                test, validation = metrics["test"], metrics["validation"]
                scores = test["auroc"], test["aupr"], validation["auroc"]
                print_row(name, f"`{split}`", *scores)
