"""Opening a model file of any kind."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, cast

from limnos import __version__, models
from limnos.errors import LimnosError
from limnos.models.model_file import DAMAGE, MAX_BYTES, damaged, unpack

if TYPE_CHECKING:
    from limnos.models import Forecaster, Grader, SoftSensor

_CLASSES = {"soft-sensor": "SoftSensor", "forecaster": "Forecaster", "grader": "Grader"}


def load(path: str | os.PathLike[str]) -> "SoftSensor | Forecaster | Grader":
    """The model that ``save`` or ``limnos fit`` wrote. Opening one runs no code from it."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise LimnosError(f"Cannot read the model {path}: {error.strerror or error}.") from error
    return from_bytes(data, str(path))


def from_bytes(data: bytes, name: str = "The model") -> "SoftSensor | Forecaster | Grader":
    """The model whose ``to_bytes()`` gave `data`. Messages call it `name`."""
    kind, state = unpack(data, name)
    if kind not in _CLASSES:
        raise LimnosError(
            f"{name} holds a kind of model, {kind[:40]!r}, that Limnos {__version__} does not "
            "know. Upgrade Limnos."
        )
    restore = getattr(models, _CLASSES[kind]).from_state
    try:
        return cast("SoftSensor | Forecaster | Grader", restore(state))
    except DAMAGE as error:
        raise damaged(name) from error
