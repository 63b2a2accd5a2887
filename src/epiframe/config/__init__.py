"""Turns settings into a recipe, through Hydra."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# Inside a wheel, or at the root of a checkout.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
