"""The report of ``limnos grade``."""

from datetime import timedelta

import polars as pl

from limnos.grading.results import GradeResult
from limnos.report.classes import class_colours, class_counts
from limnos.report.document import Figure, Page, Remark, Table, Tone, notes, some_of
from limnos.report.specs import bars, category, key, label, layer, panel, share
from limnos.report.theme import INK
from limnos.results import counted

_MOST_SITES = 40
_MOST_PERIODS = 60
_PERIODS = (
    ("hour", "1h", timedelta(hours=1), "%Y-%m-%d %H:%M"),
    ("day", "1d", timedelta(days=1), "%Y-%m-%d"),
    ("week", "1w", timedelta(days=7), "%Y-%m-%d"),
    ("month", "1mo", timedelta(days=30), "%Y-%m"),
    ("year", "1y", timedelta.max, "%Y"),
)


def page(result: GradeResult) -> Page:
    target = result.labels[result.target - 1]
    what = f"{result.by}ly site mean" if result.by else "sample"
    about = (
        f"{counted(result.rows, what)} from {counted(result.sites, 'site')}, by {result.standard}."
    )
    remarks = [*_cautions(result), *notes(result.notes)]
    if not result.graded:
        return Page("Water classes", about, {}, remarks, [])
    meeting = sum(result.classes[name] for name in result.labels[: result.target])
    worst = result.labels[-1]
    facts = {
        "rows graded": f"{result.graded:,}",
        f"in class {target} or better": f"{meeting / result.graded:.1%}",
        f"in class {worst}, the worst": f"{result.classes[worst] / result.graded:.1%}",
    }
    if agreement := result.agreement:
        facts["agree with the class in the file"] = f"{agreement.same / agreement.rows:.2%}"
    rows, period = _in_periods(result)
    return Page(
        "Water classes",
        about,
        facts,
        remarks,
        [
            class_counts(result.classes, "The worst indicator sets a row's class."),
            _limiting(result, target),
            _worst_sites(result),
            _shares(rows, period, result.labels),
            _periods(result),
            _by_site(rows, period, result),
            _apart(result),
            _trophic(result),
        ],
    )


def _cautions(result: GradeResult) -> list[Remark]:
    cautions = (
        (result.rows - result.graded, "with no class:", "nothing in them can be graded."),
        (result.partial, "without a routine indicator:", "the water may be worse than graded."),
        (
            result.unstated,
            "graded as a river that would differ in a lake:",
            "say which it is with --water-body or --lakes.",
        ),
        (result.uncertain, "of uncertain class:", "a detection limit straddles a class limit."),
    )
    return [Remark(Tone.CAUTION, f"{counted(n, 'row')} {a}", b) for n, a, b in cautions if n]


def _periods(result: GradeResult) -> Table:
    return Table(
        "Period by period",
        ["Period", "Overall", "Main pollutants", "Sites", *result.labels],
        [
            [
                period.period,
                period.condition or "–",
                ", ".join(map(label, period.pollutants)),
                f"{period.sites:,}",
                *(f"{part:.1%}" for part in period.shares.values()),
            ]
            for period in result.periods[-_MOST_PERIODS:]
        ],
        f"The share of sites in each class, in up to {_MOST_PERIODS} of the latest periods.",
        left=3,
    )


def _apart(result: GradeResult) -> Table:
    rows = [
        [label(name), *(f"{classes.get(grade, 0):,}" for grade in result.labels)]
        for name, classes in result.apart.items()
    ]
    caption = "Rows in each class of the indicators that set no overall class."
    return Table("Reported apart", ["Indicator", *result.labels], rows, caption)


def _trophic(result: GradeResult) -> Figure | None:
    if not result.trophic:
        return None
    caption = "By the trophic level index, in the rows that have its indicators."
    return Figure("trophic", "Trophic state", caption, bars(result.trophic, "Rows"))


def _limiting(result: GradeResult, target: str) -> Figure | None:
    if not result.limiting:
        return None
    counts = {label(name): count for name, count in result.limiting.items()}
    caption = f"What sets the class of the rows worse than {target}. Several may share a row."
    return Figure("limiting", "Limiting indicators", caption, bars(counts, "Rows"))


def _in_periods(result: GradeResult) -> tuple[pl.DataFrame, str | None]:
    """Each graded row's site, grade and period, the shortest that fits the page; and its name."""
    table = result.table.drop_nulls("grade")
    if result.by:
        return table.select("site", "grade", "period").drop_nulls(), result.by
    if "time" not in table.columns or table["time"].drop_nulls().n_unique() < 2:
        return table.select("site", "grade", period=pl.lit("all rows")), None
    table = table.select("site", "grade", "time").drop_nulls()
    time = pl.col("time")
    span = table.select(time.max() - time.min()).item()
    visits = table.select(time.n_unique().over("site").median()).item()
    # Finer periods than a site has visits would leave the picture mostly holes.
    most = min(_MOST_PERIODS, max(1.5 * visits, 30))
    name, every, _, form = next(period for period in _PERIODS if span / most <= period[2])
    starts = table.with_columns(time.dt.truncate(every))
    names = starts.select(time.unique()).with_columns(period=time.dt.to_string(form))
    return starts.join(names, on="time").drop("time"), name


def _period_axis(rows: pl.DataFrame, period: str | None) -> dict[str, object]:
    periods = rows["period"].unique().sort().to_list()
    title = f"{period.capitalize()} (those with samples)" if period else None
    return category("period", title, periods, labelOverlap=True, labelSeparation=12, ticks=True)


def _named(rows: pl.DataFrame, labels: list[str]) -> pl.DataFrame:
    names = dict(enumerate(labels, 1))
    return rows.with_columns(pl.col("grade").replace_strict(names).alias("class"))


def _shares(rows: pl.DataFrame, period: str | None, labels: list[str]) -> Figure | None:
    if rows["period"].n_unique() < 2:
        return None
    counts = rows.group_by("period", "grade").len("rows").sort("period", "grade")
    stacks = layer(
        _named(counts, labels),
        "bar",
        x=_period_axis(rows, period),
        y={**share("rows", "Share of rows"), "stack": "normalize"},
        color=key("class", labels, class_colours(len(labels)), "Class"),
        order="grade",
    )
    width = min(max(70 * counts["period"].n_unique(), 320), 700)
    caption = "All sites together. More blue is cleaner."
    return Figure("shares", "Classes over time", caption, panel(stacks, width=width, height=200))


def _worst_first(table: pl.DataFrame) -> pl.DataFrame:
    sites = table.drop_nulls("grade").group_by("site").agg(pl.col("grade").mean())
    return sites.sort("grade", "site", descending=[True, False]).select("site")


def _by_site(rows: pl.DataFrame, period: str | None, result: GradeResult) -> Figure:
    sites = _worst_first(rows).head(_MOST_SITES)
    recent = rows["period"].unique().sort().tail(2 * _MOST_PERIODS)
    cells = (
        rows.join(sites, on="site", how="semi")
        .filter(pl.col("period").is_in(recent.implode()))
        .group_by("site", "period")
        .agg(pl.col("grade").max())
        .sort("site", "period")
    )
    at = {"x": _period_axis(cells, period), "y": category("site", None, sites["site"].to_list())}
    colour = key("class", result.labels, class_colours(len(result.labels)), "Class")
    layers = [
        layer(None, {"type": "rect", "stroke": "white", "strokeWidth": 1}, color=colour, **at)
    ]
    columns = cells["period"].n_unique()
    if columns <= 20:
        # Written in the cells too, since both ends of the colours are dark on a grey printer.
        dark = f"datum.grade == 1 || datum.grade == {len(result.labels)}"
        ink = {"condition": {"test": dark, "value": "white"}, "value": INK}
        layers.append(layer(None, {"type": "text", "fontSize": 11}, text="class", color=ink, **at))
    size = {"width": min(70 * columns, 560), "height": 18 * sites.height}
    what = f"The class of each {period}'s means." if result.by else "Each site's worst class"
    if not result.by:
        what += f" in each {period}." if period else "."
    return Figure(
        "sites",
        "Classes by site over time" if period else "Classes by site",
        what + some_of(sites.height, result.sites, "with the worst average class"),
        panel(*layers, frame=_named(cells, result.labels), title=None, **size),
    )


def _worst_sites(result: GradeResult) -> Table:
    failing = pl.col("grade") > result.target
    causes = pl.col("limiting").filter(failing).str.split(",").explode().drop_nulls()
    worst = _worst_first(result.table).head(15)
    sites = (
        worst.join(result.table.drop_nulls("grade"), on="site", maintain_order="left")
        .group_by("site", maintain_order=True)
        .agg(causes.mode().sort(), pl.col("grade").max(), rows=pl.len(), failing=failing.mean())
        .filter(pl.col("failing") > 0)
    )
    target = result.labels[result.target - 1]
    return Table(
        "Sites that need attention",
        ["Site", "Most often limited by", "Worst class", "Rows", f"Worse than {target}"],
        [
            [site, ", ".join(map(label, names)), result.labels[grade - 1], f"{n:,}", f"{share:.0%}"]
            for site, names, grade, n, share in sites.iter_rows()
        ],
        "Worst average class first, up to 15 sites.",
        left=2,
    )
