import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics
from sklearn.svm import SVR

import limnos
from limnos import LimnosError, SoftSensor
from limnos.models.sensor import paper
from limnos.models.sensor.context import HOUR, context
from limnos.models.splits import at_random


def width(estimates):
    return (estimates["do_upper"] - estimates["do_lower"]).mean()


def test_the_scores_are_those_of_the_latest_rows(sensor, readings):
    result = sensor.result_
    test = result.test
    assert test["time"].to_list() == readings["time"].tail(len(test)).to_list()
    assert len(test) == round(0.2 * len(readings))
    pair = test["observed"], test["estimate"]
    assert result.scores.r2 == pytest.approx(metrics.r2_score(*pair))
    assert result.scores.mae == pytest.approx(metrics.mean_absolute_error(*pair))
    assert result.scores.rmse == pytest.approx(metrics.root_mean_squared_error(*pair))
    assert result.scores.rmse < result.baseline_scores.rmse


def test_the_test_rows_play_no_part_in_the_tested_model(sensor, readings, brief):
    later = pl.col("time") >= sensor.result_.test_start
    other = readings.with_columns(do=pl.when(later).then(pl.col("do") * 1.1).otherwise("do"))
    again = SoftSensor(inputs=sensor.inputs, optimizer=brief, jobs=1).fit(other).result_
    assert again.test["estimate"].equals(sensor.result_.test["estimate"])


def test_rows_keep_their_order_and_oxygen_is_never_read(sensor, readings):
    estimates = sensor.predict(readings)
    assert estimates.columns == ["site", "time", "do_estimate", "do_lower", "do_upper", "status"]
    assert (estimates["do_lower"] >= 0).all()
    assert estimates.select(pl.col("do_estimate").is_between("do_lower", "do_upper").all()).item()
    assert_frame_equal(sensor.predict(readings.drop("do").reverse()).reverse(), estimates)


def test_less_to_go_on_gives_a_status_and_a_wider_interval(sensor, readings):
    new = readings.tail(480).drop("do").with_columns(site=pl.lit("unseen"))
    whole = sensor.predict(new).tail(96)
    assert set(whole["status"]) == {"ok"}
    for table, status in ((new.drop("ph"), "missing_input"), (new.drop("time"), "short_history")):
        found = sensor.predict(table).tail(96)
        assert set(found["status"]) == {status}
        assert width(found) > width(whole)
    hot = sensor.predict(new.with_columns(pl.col("temperature") + 12))
    assert set(hot["status"]) == {"out_of_range"}
    blank = sensor.predict(new.head(3).with_columns(pl.col(sensor.inputs_) * None))
    assert blank.select("do_estimate", "status").rows() == [(None, "missing_input")] * 3
    with pytest.raises(LimnosError, match="none of them"):
        sensor.predict(new.select("site", "time"))


def test_a_model_that_loses_is_replaced_by_the_baseline(readings, brief):
    later = pl.int_range(pl.len()) > 0.8 * pl.len()
    misled = readings.select(
        "site", "time", "do", clue=pl.when(later).then(16 - pl.col("do")).otherwise("do")
    )
    model = SoftSensor(inputs=["clue"], optimizer=brief).fit(misled)
    assert "baseline" in model.result_.verdict
    by_hour = (
        model.predict(misled).group_by(pl.col("time").dt.hour()).agg(pl.n_unique("do_estimate"))
    )
    assert set(by_hour["do_estimate"]) == {1}


def test_the_papers_recipe_is_an_svr_on_scaled_screened_inputs(brief):
    random = np.random.default_rng(0)
    X = random.uniform([10, 6, 200], [30, 9, 900], (300, 3))
    y = 2 * X[:, 1] - 0.3 * X[:, 0] + random.normal(0, 0.2, 300)
    table = pl.DataFrame(np.c_[X, y], ["temperature", "ph", "conductivity", "do"])
    model = SoftSensor(recipe="paper", optimizer=brief).fit(table)
    train = at_random(300, paper.SHARES, 0)[0]
    for found, column in zip(model.result_.correlations, X.T, strict=True):
        assert found.r == pytest.approx(np.corrcoef(column[train], y[train])[0, 1])
    assert model.inputs_ == ["temperature", "ph"]
    both = np.c_[X[:, :2], y]
    scaled = 2 * (both - both[train].min(0)) / np.ptp(both[train], axis=0) - 1
    peer = SVR(**model.result_.parameters).fit(scaled[train, :2], scaled[train, 2])
    expected = (peer.predict(scaled[:, :2]) + 1) / 2 * np.ptp(y[train]) + y[train].min()
    np.testing.assert_allclose(model.predict(table)["do_estimate"], expected, atol=0.02)


def test_context_is_counted_in_time_across_gaps():
    random = np.random.default_rng(0)
    clock, x = np.cumsum(random.integers(300, 3000, 600)), random.normal(size=600).round(4)
    found, series = context(clock, x, 1.0), pd.Series(x, pd.to_datetime(clock, unit="s"))
    day = series.rolling("24h")
    expected = {
        "departure": x - day.mean(),
        "swing": day.std(ddof=0),
        "rise": x - day.min(),
        "fall": day.max() - x,
        "trend": series.rolling("6h").mean() - day.mean(),
        "week": x - series.rolling("168h").mean(),
        "change_3h": x - np.interp(clock - 3 * HOUR, clock, x),
    }
    for name, values in expected.items():
        assert np.isnan(found[name][:20]).all()
        np.testing.assert_allclose(found[name][70:], np.asarray(values)[70:], atol=1e-9)


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda t: t.drop("do"), {}, "no dissolved oxygen"),
        (lambda t: t.head(10), {}, "Too few rows"),
        (lambda t: t.drop("time").with_columns(do=5.0), {}, "nothing to learn"),
        (lambda t: t.select("do", ph=7.0, tds=pl.lit(None)), {}, "no input"),
        (
            lambda t: t.with_columns(do_sat=pl.col("do") * 12),
            {"inputs": ["do_sat"]},
            "another unit",
        ),
        (lambda t: t, {"inputs": ["wind"]}, "no column 'wind'"),
    ],
)
def test_what_cannot_be_learned_from_is_named(readings, change, options, cause):
    with pytest.raises(LimnosError, match=cause):
        SoftSensor(**options).fit(change(readings))


def test_any_column_from_the_command_line(cli, readings, tmp_path):
    source, model, output = (tmp_path / name for name in ("a.csv", "a.limnos", "out.csv"))
    limnos.write(readings.head(60).drop("time").with_columns(algae=pl.col("ph") * 3), source)
    fitted = json.loads(
        cli("fit", "oxygen", source, "--target", "algae", "-o", model, "--json").stdout
    )
    assert fitted["scores"]["r2"] > 0.9
    cli("predict", model, source, "-o", output)
    np.testing.assert_allclose(
        pl.read_csv(output)["algae_estimate"], readings["ph"][:60] * 3, atol=0.3
    )


@pytest.mark.parametrize("fault", [8.48, 0.0, -9999.0])
def test_a_frozen_or_faulty_input_is_a_missing_one(sensor, readings, fault):
    late = pl.int_range(pl.len()) >= pl.len() - 200
    broken, blank = (
        sensor.predict(readings.with_columns(ph=pl.when(late).then(value).otherwise("ph"))).tail(
            170
        )
        for value in (fault, None)
    )
    assert set(broken["status"]) == {"missing_input"}
    assert_frame_equal(broken, blank)


def test_a_probe_that_always_holds_still_for_long_is_not_frozen(readings, brief):
    coarse = readings.with_columns((pl.col("temperature") / 2).round() * 2)
    model = SoftSensor(inputs=["temperature", "ph"], optimizer=brief).fit(coarse)
    assert "missing_input" not in model.predict(coarse)["status"]
