"""Both iEnhancer-EL presets under each protocol, and the full one on shuffled labels.

python benchmarks/ienhancer_el.py
"""

import tempfile

from measure import print_header, print_row, run

import epiframe

DATA = ["dataset=ienhancer", "dataset.task=both"]
SHOWN = ("auroc", "accuracy", "mcc", "sensitivity", "specificity")

if __name__ == "__main__":
    print_header("split", "preset", "layer", *SHOWN, "seconds", "GB")
    for split in ("grouped", "given", "jackknife"):
        for preset in ("ienhancer_el", "ienhancer_el_published"):
            metrics, (seconds, gigabytes) = run(*DATA, f"experiment={preset}", f"split={split}")
            for number, layer in enumerate(metrics["layers"], start=1):
                scores = (layer["test"][name] for name in SHOWN)
                print_row(split, preset, number, *scores, round(seconds), f"{gigabytes:.1f}")

    dataset = epiframe.load_dataset(["dataset=ienhancer"])
    rows = dataset[~dataset.is_test].to_frame()
    rows["label"] = (rows.label == "enhancer").sample(frac=1, random_state=0).to_numpy()
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(f"{folder}/rows.csv", index=False)
        table = ["dataset=table", f"dataset.path={folder}/rows.csv"]
        metrics, _ = run(*table, "experiment=ienhancer_el")
    validation, test = (metrics[side]["auroc"] for side in ("validation", "test"))
    print(f"\nShuffled labels: validation AUROC {validation:.3f}, test AUROC {test:.3f}")
