"""The report of ``limnos check``."""

from limnos.files.checking import CheckResult
from limnos.report import readings
from limnos.report.document import Page, Table, shown
from limnos.report.specs import axis_title
from limnos.water.quantities import QUANTITIES


def page(result: CheckResult) -> Page:
    checks = result.quantities
    present = {check.name for check in checks if check.missing < result.rows}
    facts = {
        "readings": f"{result.rows:,}",
        "sites": f"{len(result.sites):,}",
        "failed values, left out of fits": f"{sum(check.failed for check in checks):,}",
        "suspect values, still used": f"{sum(check.suspect for check in checks):,}",
    }
    flags = Table(
        "What was flagged",
        ["Quantity", "Causes", "Passed", "Suspect", "Failed", "Missing", "Lowest", "Highest"],
        [
            [
                axis_title(check.name),
                "; ".join(f"{cause} {count:,}" for cause, count in check.causes.items()),
                *(f"{n:,}" for n in (check.passed, check.suspect, check.failed, check.missing)),
                *(shown(value, ",.6g") for value in (check.low, check.high)),
            ]
            for check in checks
        ],
        "A value fails only if water cannot do that. What is merely surprising is suspect.",
        left=2,
    )
    names = [name for name in QUANTITIES if name in present]
    return Page(
        "Check of the readings", "", facts, [], [flags, *readings.figures(result.table, names)]
    )
