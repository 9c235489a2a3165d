"""What the user may say about a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from limnos.errors import LimnosError
from limnos.files.headers import unit_for
from limnos.files.zones import zone_named
from limnos.water.quantities import QUANTITIES

_PARTS = ("site", "time", "reported_grade", "water_body")


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `limnos.read`, checked."""

    site: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    timezone: str | None = None
    dates: str | None = None
    year: int | None = None
    altitude: float | None = None
    encoding: str | None = None
    strict: bool = False
    """For a service, which cannot warn anyone: a cell that cannot be read is an error."""

    def __post_init__(self) -> None:
        if self.site is not None and not self.site.strip():
            raise LimnosError("--site needs a name.")
        for option, names, known in (
            ("--column", self.columns, (*_PARTS, *QUANTITIES)),
            ("--unit", self.units, tuple(QUANTITIES)),
        ):
            if unknown := [name for name in names if name not in known]:
                raise LimnosError(
                    f"{option} does not know {unknown[0]!r}. The names are: {', '.join(known)}."
                )
        for name, unit in self.units.items():
            if not (unit_for(name, unit) or (name == "do" and unit_for("do_sat", unit))):
                units = ", ".join(QUANTITIES[name].units)
                raise LimnosError(f"{unit!r} is not a unit of {name}. Its units are: {units}.")
        if self.timezone is not None:
            zone_named(self.timezone)
        if self.dates not in (None, "dmy", "mdy", "ymd"):
            raise LimnosError(f"--dates takes dmy, mdy or ymd, not {self.dates!r}.")
        if self.year is not None and not 1900 <= self.year <= 2200:
            raise LimnosError(f"--year takes a year such as 2026, not {self.year}.")
        if self.altitude is not None and not -500 <= self.altitude <= 6000:
            raise LimnosError(
                f"--altitude is in metres, from -500 to 6,000, not {self.altitude:g}."
            )
