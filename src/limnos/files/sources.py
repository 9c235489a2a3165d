"""From a path, a stream or a frame to blocks of cells."""

import io
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO, Any

import polars as pl

from limnos.errors import LimnosError
from limnos.files.block import Account, Block, check_width
from limnos.files.options import Options

MAX_BYTES = 4 * 2**30
UNNAMED = "readings"


@dataclass(frozen=True)
class Upload:
    """An open file, and the name that it goes by."""

    name: str
    stream: IO[bytes]
    site: str | None = None
    """For rows that name none, in place of the file's name."""


@dataclass(frozen=True)
class Opened:
    stem: str
    """The site of rows that name none."""
    account: Account
    blocks: list[Block]


def each(source: Any) -> Iterator[Any]:
    """The sources in `source`. Patterns are expanded here because Windows' shells do not."""
    if isinstance(source, list | tuple | Iterator) and not isinstance(source, io.IOBase):
        for item in source:
            yield from each(item)
    elif isinstance(source, str | os.PathLike) and "*" in (path := Path(source)).name:
        yield from ([path] if path.exists() else sorted(path.parent.glob(path.name)) or [path])
    else:
        yield source


def opened(source: Any, options: Options) -> Opened:
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        source = _from_pandas(source)
    if isinstance(source, pl.DataFrame):
        account = Account("")
        return Opened(UNNAMED, account, [frame_block(source, account)])
    if isinstance(source, io.IOBase):
        source = Upload(str(getattr(source, "name", "")), source)  # type: ignore[arg-type]
    elif isinstance(source, str | os.PathLike) and os.fspath(source) == "-":
        source = Upload("", sys.stdin.buffer)
    if isinstance(source, Upload):
        account = Account(source.name or "the input")
        stem = (source.site or PureWindowsPath(source.name).stem).strip() or UNNAMED
        data = _drain(source.stream, account)
    elif isinstance(source, str | os.PathLike):
        account = Account(os.fspath(source))
        stem, data = Path(source).stem, _contents(Path(source), account)
    else:
        kind = type(source).__name__
        raise LimnosError(f"Expected a file's path, or a pandas or Polars frame, but got a {kind}.")
    return Opened(stem, account, list(_blocks(data, account, options)))


def _too_big(account: Account) -> LimnosError:
    return account.error(f"it is over {MAX_BYTES >> 30} GB, which is the limit. Split it.")


def _drain(stream: IO[Any], account: Account) -> bytes:
    data = io.BytesIO()
    while chunk := stream.read(2**24):
        data.write(chunk.encode() if isinstance(chunk, str) else chunk)
        if data.tell() > MAX_BYTES:
            raise _too_big(account)
    return data.getvalue()


def _contents(path: Path, account: Account) -> bytes:
    if path.is_dir():
        raise account.error(f"it is a folder. Name the files in it: {path / '*.csv'}")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _too_big(account)
        with path.open("rb") as file:
            return file.read() if path.is_file() else _drain(file, account)
    except FileNotFoundError:
        raise LimnosError(f"There is no file {path}.") from None
    except OSError as error:
        raise account.error(f"it cannot be read: {error.strerror}.") from None


def _blocks(data: bytes, account: Account, options: Options) -> Iterator[Block]:
    if not data:
        raise account.error("it is empty.")
    if data.startswith(b"PAR1") and not data[4:5].isalnum() and data[4:5] not in b",;\t ":
        try:
            yield frame_block(pl.read_parquet(data), account)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            raise account.error("it is a Parquet file that is damaged or cut short.") from None
    elif data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from limnos.files.workbook import workbook_blocks

        yield from workbook_blocks(data, account, options)
    else:
        from limnos.files.delimited import text_blocks

        yield from text_blocks(data, account, options)


def frame_block(frame: pl.DataFrame, account: Account) -> Block:
    check_width(account, frame.width)
    return Block(account, frame.columns, frame, range(1, frame.height + 1), is_frame=True)


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column, since Polars' own conversion needs pyarrow."""
    if hasattr(frame.index, "to_timestamp"):
        frame = frame.to_timestamp()
    if any(frame.index.names) or frame.index.dtype.kind == "M":
        frame = frame.reset_index(allow_duplicates=True)
    columns: dict[str, pl.Series] = {}
    for place, label in enumerate(frame.columns):
        values = frame.iloc[:, place]
        name = " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
        if getattr(values.dtype, "tz", None) is not None:
            column = pl.Series(values.map(lambda time: time.isoformat()).tolist(), dtype=pl.String)
        elif values.dtype.kind == "M":
            column = pl.Series(values.to_numpy("datetime64[us]"))
        elif values.dtype.kind == "m" and values.dropna().dt.days.eq(0).all():
            column = pl.Series(values.to_numpy("timedelta64[ns]")).to_physical().cast(pl.Time)
        elif values.dtype.kind == "f":
            floats = values.to_numpy(f"f{values.dtype.itemsize}", na_value=float("nan"))
            column = pl.Series(floats, nan_to_null=True)
        elif type(values.dtype).__module__.startswith("numpy") and values.dtype.kind in "iub":
            column = pl.Series(values.to_numpy(), nan_to_null=True)
        else:
            text = values.astype(object).map(str).tolist()
            column = pl.Series(text, dtype=pl.String).set(pl.Series(values.isna().to_numpy()), None)
        columns[name if name not in columns else f"{name} ({place + 1})"] = column
    return pl.DataFrame(columns)
