"""Every kind of report, in a browser."""

import functools
from datetime import datetime
from xml.etree import ElementTree

import polars as pl
import pytest

import limnos
from limnos.grading import assess
from limnos.optimize import DEGWO, PSO
from limnos.report import charts, write_figures, write_report
from limnos.report.thinning import trace
from limnos.studies import compare_grade, compare_oxygen
from limnos.water.simulated import pond, stations

NASTY = "</script><b>池塘"
BRIEF = DEGWO(4, 1)
POND = pond(10, 6, NASTY, glitches=True, stocking=1.2)
SAMPLES = stations().with_columns(pl.col("site").replace(stations()["site"][0], NASTY))


@functools.cache
def fitted(kind):
    if kind is limnos.Grader:
        return kind(optimizer=PSO(4, 1)).fit(SAMPLES)
    return kind(optimizer=BRIEF).fit(POND)


RESULTS = {
    "check": lambda: limnos.check(POND),
    "check, no times": lambda: limnos.check(SAMPLES.drop("time")),
    "grade": lambda: assess(SAMPLES),
    "grade, by year": lambda: assess(SAMPLES, by="year"),
    "sensor": lambda: fitted(limnos.SoftSensor).result_,
    "sensor, paper": lambda: (
        limnos.SoftSensor(recipe="paper", optimizer=BRIEF).fit(POND.drop("time")).result_
    ),
    "estimates": lambda: fitted(limnos.SoftSensor).outlook(POND),
    "forecaster": lambda: fitted(limnos.Forecaster).result_,
    "outlook": lambda: fitted(limnos.Forecaster).outlook(POND),
    "grader": lambda: fitted(limnos.Grader).result_,
    "classes": lambda: fitted(limnos.Grader).outlook(SAMPLES),
    "compare oxygen": lambda: compare_oxygen(POND, rows=120, iterations=2, jobs=1),
    "compare grade": lambda: compare_grade(SAMPLES, rows=150, repeats=2, iterations=2, jobs=1),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_it_opens_offline_with_the_verdict_and_every_chart(browser, tmp_path, kind):
    result, path = RESULTS[kind](), tmp_path / "report.html"
    write_report(result, path)
    page, problems = browser.new_page(), []
    page.on("console", lambda m: m.type in ("error", "warning") and problems.append(m.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))
    page.goto(path.as_uri())
    count = len(charts(result))
    page.wait_for_function(f"() => document.querySelectorAll('figure svg').length >= {count}")
    assert count
    assert result.verdict.split(". ")[0] in page.inner_text("body")
    assert page.locator("b", has_text="池塘").count() == 0
    assert problems == []
    page.close()


def test_figures_as_files(tmp_path):
    written = write_figures(limnos.check(POND.select("site", "time", "do")), tmp_path / "new")
    assert {path.suffix for path in written} == {".svg", ".png"}
    for path in written:
        if path.suffix == ".png":
            assert path.read_bytes().startswith(b"\x89PNG")
        else:
            assert "mg/L" in "".join(ElementTree.parse(path).getroot().itertext())


def test_a_long_record_gives_a_small_file_that_keeps_the_minimum(tmp_path):
    table = pond(730, 1, start=datetime(2024, 1, 1), glitches=True)
    write_report(limnos.check(table), path := tmp_path / "report.html")
    assert len(table) > 69_000
    assert path.stat().st_size < 3 * 10**6
    series = table.select("time", value=pl.col("do").abs() + 1)
    series[12_345, "value"] = 0.25
    thinned = trace(series, ["value"], 400)
    assert (len(thinned) < 1000, thinned["value"].min()) == (True, 0.25)
