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
    "pearson": (
        "Pearson r",
        "How closely predictions and measurements lie on a line. A guess gives 0; 1 is perfect.",
    ),
    "spearman": ("Spearman", "The same for their ranks, so that a few extreme values count less."),
    "r2": ("R²", "The share of the variance that is explained. Always guessing the mean gives 0."),
    "rmse": ("RMSE", "The typical error, in the units of the measurement."),
}


def measurement(model: Model) -> str | None:
    """The name of what it predicts, if that is a number."""
    return model.classes[0] if model.target.layers[0].regression else None


def meanings(model: Model) -> dict[str, str]:
    """Of each class, as far as the model file says."""
    if measurement(model):
        return {}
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
    call = "" if measurement(model) else "The prediction is the likeliest class."
    if calling.cut is not None:
        rows = "all rows" if measurement(model) else "the negatives"
        call = (
            f"A call needs {calling.cut:#.3g}. In validation, {calling.false_positive_rate:.1%} of "
            f"{rows} reached that{' on one strand' * (strands == 2)}."
        )
    if measurement(model):
        return f"{model.target.rule()} {call}".strip()
    if (positive := model.target.positive) is not None:
        word = model.class_words.get(name := model.classes[positive])
        interacts = ": that the pair interacts" * (model.n_parts == 2)
        meaning = f"of class {name}{f' ({word})' if word else interacts}"
    elif calling.background_name is None:
        meaning = "of the likeliest class"
    else:
        meaning = f"of being anything but {calling.background_name}"
    return f"The score is the probability {meaning}. {call}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
