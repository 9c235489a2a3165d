"""Files with one result a row, such as the Water Quality Portal's, to one visit a row."""

import re
from dataclasses import replace

import polars as pl

from limnos.files import vocabulary as words
from limnos.files.block import Block, check_width, lowered
from limnos.files.headers import Meaning, meaning, unit_for
from limnos.files.numbers import decimal_marks, numbers
from limnos.files.units import convert
from limnos.water.quantities import QUANTITIES

_OF_THE_VISIT = ("site", "province", "time", "zone", "year", "month", "day", "hour", "minute")
_WHOLE_SAMPLE = ("tp", "tn", "cod", "codmn", "bod5")
_FILTERED = ("cu", "zn", "cd", "pb")
_KIND = ["parameter", "fraction", "unit", "basis", "code"]


def is_long(block: Block) -> bool:
    names = {found.name for found in map(meaning, block.headers) if found}
    return {"parameter", "value"} <= names and not names & QUANTITIES.keys()


def widened(block: Block, *, strict: bool) -> Block:
    """A row for each site, time and depth. A replicate is a row of its own."""
    found = [(m.rank, place, m.name) for place, h in enumerate(block.headers) if (m := meaning(h))]
    places = {role: place for _, place, role in sorted(found, reverse=True)}
    block = _of_water(block, places)

    def text(role: str) -> pl.Series:
        if role not in places:
            return pl.repeat(None, block.cells.height, dtype=pl.String, eager=True)
        cells = block.column(places[role]).cast(pl.String).str.strip_chars()
        return cells.set(lowered(cells).is_in(words.MISSING).fill_null(False), None)

    undetected = lowered(text("condition")).str.contains("not detected|below|non-detect")
    undetected = undetected.fill_null(False)
    limited = undetected & text("value").is_null()
    cells = text("limit").zip_with(limited, text("value"))
    values = numbers(cells, decimal_marks(block, [places["value"]]))
    results = pl.DataFrame({role: text(role) for role in _KIND}).with_columns(
        unit=text("limit_unit").zip_with(limited, text("unit")),
        value=values.values,
        below=undetected if values.below is None else undetected | values.below,
        line=block.numbered(),
        sample=text("sample").fill_null(block.numbered().cast(pl.String)),
        depth=text("depth").fill_null(text("result_depth")),
    )
    visit = [place for _, place, role in sorted(found, key=lambda f: f[1]) if role in _OF_THE_VISIT]
    results = results.hstack(block.cells.select(pl.nth(p).alias(f"#{p}") for p in visit))
    keys = [f"#{place}" for place in visit] + ["depth"]
    results = _labelled(results.with_row_index("row"), block)
    if values.bad is not None:
        ours = results["label"].is_in(list(QUANTITIES))
        block.unreadable(places["value"], values.bad & ours, "a number", strict=strict)
    results = results.filter(pl.col("rank") == pl.col("rank").min().over(*keys, "label"))
    results = results.unique([*keys, "label", "sample"], keep="first", maintain_order=True)
    block.account.skip("the same result in another form", block.cells.height - results.height)
    results = results.with_columns(again=pl.int_range(pl.len()).over(*keys, "label"))
    return _pivoted(block, results, keys, [block.headers[place] for place in visit])


def _of_water(block: Block, places: dict[str, int]) -> Block:
    for role, pattern, wanted, cause in (
        ("medium", "water|^$", True, "not a sample of water"),
        ("purpose", "blank|spike", False, "a laboratory's blank or spike"),
        ("verdict", "reject", False, "rejected by the publisher"),
    ):
        if role in places:
            said = lowered(block.column(places[role])).fill_null("")
            keep = said.str.contains(pattern) == wanted
            block.account.skip(cause, int((~keep).sum()))
            block = block.keep(keep)
    return block


def _quantity(parameter: str, fraction: str, unit: str, basis: str, code: str) -> Meaning | None:
    unit = re.sub(r"(?i)^(none|std units)$", "", unit)
    found = meaning(f"{parameter} ({unit} {basis})" if unit else parameter)
    if found is None or found.name not in QUANTITIES:
        return None
    filtered = bool(re.search("(?i)dissolved|^filt", fraction))
    if found.name in _WHOLE_SAMPLE and (filtered or "suspended" in fraction.lower()):
        return None
    own = unit_for(found.name, f"{unit} {basis}") if unit else (found.unit, found.basis)
    if own is None or (own[0] is not None and own[0] not in QUANTITIES[found.name].units):
        return None
    # A result may be given twice, as N and as NH4; GB 3838 wants these metals filtered.
    worse = (own[1] not in (None, "n", "p")) + 2 * (found.name in _FILTERED and not filtered)
    worse += QUANTITIES[found.name].aliases.get(code.zfill(5)) == 2  # measured in the laboratory
    return replace(found, rank=8 * found.rank + worse, unit=own[0], basis=own[1])


def _labelled(results: pl.DataFrame, block: Block) -> pl.DataFrame:
    """With each result's column in ``label``, and its value in the table's unit."""
    parts = []
    check_width(block.account, results.select(_KIND).n_unique())
    for kind, rows in results.partition_by(_KIND, as_dict=True).items():
        parameter, fraction, unit, basis, code = (str(cell or "") for cell in kind)
        found = _quantity(parameter, fraction, unit, basis, code)
        label = ", ".join(filter(None, (parameter, fraction))) + (f" ({unit})" if unit else "")
        if found is not None and found.unit is not None:
            rows = rows.with_columns(convert(rows["value"], found.name, found.unit, found.basis))
        if found is None and (other := meaning(label)):
            label += " [other]" if other.name not in QUANTITIES else " result"
        rank = pl.lit(found.rank if found else 0)
        parts.append(rows.with_columns(label=pl.lit(found.name if found else label), rank=rank))
    return pl.concat(parts).sort("row")


def _pivoted(block: Block, results: pl.DataFrame, keys: list[str], headers: list[str]) -> Block:
    results = results.with_columns(visit=pl.col("line").min().over(*keys, "again"))
    wide = results.unique("visit", keep="first").sort("visit").select("visit", *keys)
    headers = [*headers, "depth"]
    if not wide["depth"].count():
        wide, headers = wide.drop("depth"), headers[:-1]
    for (label,), rows in results.partition_by("label", as_dict=True).items():
        name, own = str(label), {f"v{len(headers)}": "value"}
        unit = QUANTITIES[name].unit if name in QUANTITIES else ""
        headers.append(f"{name} ({unit})" if unit and meaning(f"{name} ({unit})") else name)
        if rows["below"].any():
            own[f"b{len(headers)}"] = "below"
            headers.append(f"{name}_below")
        wide = wide.join(rows.select("visit", **own), "visit", "left", maintain_order="left")
    block.account.skip("a further result of the same visit", results.height - wide.height)
    return replace(block, headers=headers, cells=wide.drop("visit"), lines=wide["visit"])
