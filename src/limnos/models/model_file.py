"""The model file: a ZIP archive of one JSON document and NumPy arrays. Nothing in it is code.

``model.json`` holds ``format``, ``kind``, ``limnos`` (the release that wrote it) and ``state``. In
the state, ``{"$array": "0.npy"}`` stands for a member of the archive, and ``{"$float": "nan"}`` for
a number that JSON lacks. docs/formats.md is the specification.
"""

import dataclasses
import io
import json
import math
import os
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from limnos import __version__
from limnos.atomic import replacing
from limnos.errors import LimnosError

FORMAT = 1
"""Raised whenever an older release would misread what this one writes, for any kind of model."""

MAX_BYTES = 256 * 2**20
"""The most that a file may hold, packed or unpacked. A model of a large farm takes a few MB."""

_MAX_JSON_BYTES = 16 * 2**20
_MANIFEST = "model.json"
_ARRAY_KINDS = "biuf"

State = dict[str, Any]
"""JSON's types, with NumPy arrays of numbers or booleans allowed anywhere."""

DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)
"""What reading or restoring wrong contents can raise."""


class Model(ABC):
    """A fitted model that can be stored. `limnos.load` is the way back."""

    kind: ClassVar[str]

    @abstractmethod
    def state(self) -> State:
        """All that `from_state` needs. Dataclasses in it are stored as dictionaries."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self:
        """The model that gave `state`. An error raised here reports the file as damaged."""

    def to_bytes(self) -> bytes:
        """The contents of the model file. The same model always gives the same bytes."""
        return pack(self.kind, self.state())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. A failure leaves any earlier file at `path` whole."""
        data = self.to_bytes()
        with replacing(path) as draft:
            draft.write_bytes(data)


def pack(kind: str, state: State) -> bytes:
    """The bytes of a model file."""
    members: dict[str, bytes] = {}
    document = {"format": FORMAT, "kind": kind, "limnos": __version__}
    text = json.dumps({**document, "state": _encode(state, members)}, ensure_ascii=False, indent=1)
    members = {_MANIFEST: text.encode(), **members}
    if _too_large({name: len(data) for name, data in members.items()}):
        raise LimnosError("The model is too large for a model file. Fit it on fewer sites or rows.")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def unpack(data: bytes, name: str) -> tuple[str, State]:
    """The kind and state in the bytes of a model file, which messages call `name`."""
    if len(data) > MAX_BYTES:
        raise _oversized(name)
    if not data.startswith(b"PK"):
        raise _foreign(name)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if _MANIFEST not in archive.namelist():
                raise _foreign(name)
            if _too_large({member.filename: member.file_size for member in archive.infolist()}):
                raise _oversized(name)
            document = json.loads(archive.read(_MANIFEST))
            if document["format"] > FORMAT:
                raise LimnosError(
                    f"{name} was written by a newer Limnos ({document.get('limnos')}, model format "
                    f"{document['format']}). This is {__version__}, which reads up to format "
                    f"{FORMAT}. Upgrade Limnos, or fit the model again."
                )
            return str(document["kind"]), _decode(document["state"], archive, {})
    except LimnosError:
        raise
    except DAMAGE as error:
        raise damaged(name) from error


def damaged(name: str) -> LimnosError:
    """The error for a model file whose contents are wrong."""
    return LimnosError(f"{name} is damaged or cut short. Copy it again, or fit the model again.")


def _foreign(name: str) -> LimnosError:
    return LimnosError(f"{name} is not a Limnos model file. 'limnos fit' writes one.")


def _oversized(name: str) -> LimnosError:
    return LimnosError(f"{name} is too large for a model file (at most {MAX_BYTES >> 20} MB).")


def _too_large(sizes: Mapping[str, int]) -> bool:
    return sum(sizes.values()) > MAX_BYTES or sizes[_MANIFEST] > _MAX_JSON_BYTES


def _encode(value: Any, members: dict[str, bytes]) -> Any:
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in _ARRAY_KINDS:
            raise TypeError(f"A model file holds arrays of numbers, not of {value.dtype}.")
        buffer = io.BytesIO()
        np.save(buffer, value, allow_pickle=False)
        member = f"{len(members)}.npy"
        members[member] = buffer.getvalue()
        return {"$array": member}
    if dataclasses.is_dataclass(value):
        value = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
    if isinstance(value, Mapping):
        # Keys can be a user's site or column names, so one that looks like a marker is escaped.
        return {
            f"${key}" if key.startswith("$") else key: _encode(item, members)
            for key, item in zip(map(str, value), value.values(), strict=True)
        }
    if isinstance(value, list | tuple):
        return [_encode(item, members) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    return value


def _decode(value: Any, archive: zipfile.ZipFile, arrays: dict[str, Any]) -> Any:
    if isinstance(value, list):
        return [_decode(item, archive, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "$float" in value:
        return float(value["$float"])
    if "$array" in value:
        member = value["$array"]
        if member not in arrays:
            array = np.lib.format.read_array(io.BytesIO(archive.read(member)), allow_pickle=False)
            if array.dtype.kind not in _ARRAY_KINDS:
                raise TypeError(f"{member} is not an array of numbers.")
            arrays[member] = array
        return arrays[member]
    return {key.removeprefix("$"): _decode(item, archive, arrays) for key, item in value.items()}
