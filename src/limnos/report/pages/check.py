"""The report of ``limnos check``."""

from limnos.files.checking import SITE_HEADER, CheckResult, site_cells
from limnos.report import readings
from limnos.report.document import Page, Remark, Table, Tone, notes, sentence_case, shown, some_of
from limnos.report.specs import axis_title
from limnos.results import with_counts
from limnos.water.quantities import QUANTITIES

_MOST_SITES = 100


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
    columns = Table(
        "How the columns were read",
        ["Taken for", "Column", "Unit in the file"],
        [(column.name, column.header, column.unit) for column in result.columns],
        f"Kept, but not interpreted: {', '.join(result.ignored)}." if result.ignored else "",
        left=3,
    )
    sites = Table(
        "Sites",
        [*map(sentence_case, SITE_HEADER)],
        [*map(site_cells, result.sites[:_MOST_SITES])],
        some_of(_MOST_SITES, len(result.sites), "first").strip(),
    )
    skipped = (
        [f"Lines that are not readings: {with_counts(result.skipped)}."] if result.skipped else []
    )
    remarks = [Remark(Tone.CAUTION, "", warning) for warning in result.warnings]
    remarks += notes([*result.notes, *skipped])
    charts = readings.figures(result.table, names)
    return Page("Check of the readings", "", facts, remarks, [flags, *charts, columns, sites])
