"""What the page says of a model and its results, in plain words."""

from epiframe.model.calling import Calling
from epiframe.model.model import Model

# For each score of a run, its heading and its meaning.
METRICS = {
    "auroc": (
        "AUROC",
        "The chance that a positive scores above a negative. A guess gives 0.5, and 1 is perfect.",
    ),
    "aupr": (
        "AUPR",
        "How many of the highest scores are true positives, averaged over all thresholds. A guess "
        "gives the share of rows that are positive, and 1 is perfect.",
    ),
    "accuracy": ("Accuracy", "The share of rows that were put in the right class."),
    "mcc": ("MCC", "How well predictions and labels agree. A guess gives 0, and 1 is perfect."),
    "sensitivity": ("Sensitivity", "The share of the positives that were found."),
    "specificity": ("Specificity", "The share of the negatives that were rightly left uncalled."),
}


def meanings(model: Model) -> dict[str, str]:
    """Of each class, as far as the model file says."""
    usual = {}
    if (positive := model.target.positive) is not None:
        texts = ("The negative class.", "The positive class.")
        if model.n_parts == 2:
            texts = ("The enhancer and promoter do not interact.", "The two interact.")
        usual = {name: texts[index == positive] for index, name in enumerate(model.classes)}
    known = usual | dict(model.provenance.meanings)
    return {name: known.get(name, "") for name in model.classes}


def rule(model: Model, calling: Calling, strands: int) -> str:
    """What a score is, and what it takes to be called."""
    if (positive := model.target.positive) is not None:
        interacts = ": that the pair interacts" * (model.n_parts == 2)
        meaning = f"of class {model.classes[positive]}{interacts}"
    elif calling.background_name is None:
        meaning = "of the likeliest class"
    else:
        meaning = f"of being anything but {calling.background_name}"
    call = "The prediction is the likeliest class."
    if calling.cut is not None:
        call = (
            f"A call needs {calling.cut:.3f}. In validation, {calling.false_positive_rate:.1%} of "
            f"the negatives reached that{' on one strand' * (strands == 2)}."
        )
    return f"The score is the probability {meaning}. {call}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
