"""A laboratory sheet's unit, where it is stated once above or below the table."""

import re
import unicodedata

from limnos.files.block import Block
from limnos.files.headers import unit_for
from limnos.files.vocabulary import key
from limnos.water.quantities import QUANTITIES

_METALS = ("cu", "zn", "se", "as", "hg", "cd", "cr6", "pb")
_ANALYTES = {name for name, q in QUANTITIES.items() if q.unit == "mg/L"} - {"do", "tds"}
_MASS = re.compile(r"(?i)(?<![a-z])([μumn]g ?/ ?l|pp[bm])(?![a-z])")
_OF_METALS = re.compile(r"(?i)metal|金属")
_OF_ALL = re.compile(r"(?i)单位|其余|其他|\b(units?|all|others?|results|values|concentrations)\b")
_NAMED, _KIND, _ALL, _UNCLEAR, _NONE = range(5)


def mass_unit(name: str, text: str) -> str | None:
    """The one unit of an analyte's concentration that `text` holds."""
    found = {unit_for(name, each) for each in _MASS.findall(unicodedata.normalize("NFKC", text))}
    unit = found.pop() if name in _ANALYTES and len(found) == 1 else None
    return unit and unit[0]


def captioned_unit(block: Block, name: str, header: str) -> str | None:
    """From the clause that names the column, or else its kind, or else all columns."""
    lines = unicodedata.normalize("NFKC", f"{block.preamble}\n{block.footnotes}").splitlines()
    ranked: dict[int, set[str]] = {}
    for line in filter(_MASS.search, lines if name in _ANALYTES else ()):
        for clause in re.findall(r".*?(?:/ ?[lL]|pp[bm])\)?", line):
            if unit := mass_unit(name, clause):
                rank = _bearing(clause, name, header, block.headers)
                ranked.setdefault(rank, set()).add(unit)
    rank = min(ranked, default=_NONE)
    if rank == _NONE or (units := ranked[rank]) <= {"mg/L", "ppm"}:
        return None
    if rank == _UNCLEAR or len(units) > 1:
        raise block.account.error(
            f"{header!r} states no unit, and the text around the table speaks of "
            f"{' and '.join(sorted(units))}. Add --unit {name}=mg/L or --unit {name}=ug/L."
        )
    unit = units.pop()
    block.account.notes.append(f"{header!r} is taken as {unit}, as the table's caption says.")
    return unit


def _bearing(clause: str, name: str, header: str, headers: list[str]) -> int:
    """How surely a clause that holds a unit speaks of this column."""
    words = _MASS.sub(" ", clause)

    def names(cell: str) -> bool:
        whole = rf"(?i)(?<![a-z]){re.escape(cell)}(?![a-z])"
        return key(cell) not in ("", "as", "ph") and bool(re.search(whole, words))

    if names(header):
        return _NAMED
    if _OF_METALS.search(words):
        return _KIND if name in _METALS else _NONE
    if any(map(names, headers)):
        return _NONE
    return _ALL if _OF_ALL.search(words) else _UNCLEAR
