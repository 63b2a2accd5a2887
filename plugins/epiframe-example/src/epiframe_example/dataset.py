import numpy as np

from epiframe.data import Row, Source


def islands(rows: int = 600, length: int = 200) -> Source:
    """Simulated CpG islands, against DNA that has lost half of its CpGs."""
    rng = np.random.default_rng(0)
    made = []
    for number in range(rows):
        sequence = "".join(rng.choice(list("ACGT"), length))
        label = "island" if number % 2 else "background"
        if label == "background":
            first, *rest = sequence.split("CG")
            sequence = first + "".join(rng.choice(["CG", "TG"]) + piece for piece in rest)
        made.append(Row(f"sequence{number}", (sequence,), label))
    return Source(made, classes=("background", "island"), simulated=True)
