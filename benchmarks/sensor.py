"""The soft sensor on later weeks, against the paper's recipe and LightGBM; its time and memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl

import limnos
from benchmarks.measure import CORES, DATA, target, timed
from benchmarks.rows import rows
from benchmarks.water import RECORDS, before, record
from limnos.models.scores import score
from limnos.models.sensor.inputs import trusted_target


def by_lightgbm(sensor, table, train, truth):
    """With every feature that the sensor chose from, the site included."""
    cases = sensor._cases(table)
    X = np.column_stack([cases.sites, *cases.features.values()])
    peer = lightgbm.LGBMRegressor(n_estimators=300, learning_rate=0.05, n_jobs=CORES, verbose=-1)
    return peer.fit(X[train], truth[train], categorical_feature=[0]).predict(X).clip(0)


def accuracy(name):
    table, cut = record(name)
    truth, later = trusted_target(table, "do"), (table["time"] >= cut).to_numpy()
    blind = table.drop("do", "do_sat", "do_flag", "do_sat_flag", strict=False)
    sensor = limnos.SoftSensor(jobs=CORES).fit(before(name))
    ours = sensor.predict(blind)
    paper = limnos.SoftSensor(recipe="paper", jobs=CORES).fit(before(name))
    estimates = {
        "default": ours["do_estimate"].to_numpy(),
        "paper": paper.predict(blind)["do_estimate"].to_numpy(),
        "LightGBM": by_lightgbm(sensor, table, ~later & np.isfinite(truth), truth),
    }
    test = later & np.isfinite(truth + sum(estimates.values()))
    rmse = {model: score(truth[test], values[test]).rmse for model, values in estimates.items()}
    shown = ", ".join(f"{model} {error:.3f}" for model, error in rmse.items())
    print(f"       {name}: RMSE on {test.sum():,} rows: {shown}")
    for peer, margin in (("paper", 35), ("LightGBM", 5)):
        gain = 100 * (1 - rmse["default"] / rmse[peer])
        target(f"{name}, under {peer}", gain, at_least=margin if name == "ponds" else 0, unit="%")
    held = ours.select(pl.Series(truth).is_between(ours["do_lower"], ours["do_upper"])).to_series()
    held = held.fill_null(False).to_numpy()
    target(f"{name}, coverage", 100 * held[test].mean(), at_least=87, at_most=93, unit="%")
    if (low := test & (truth < 3)).any():
        note = f"({low.sum():,} rows)"
        target(
            f"{name}, coverage under 3 mg/L",
            100 * held[low].mean(),
            at_least=87,
            unit="%",
            note=note,
        )


def whole_command():
    from sklearnex.svm import SVR as IntelSVR

    with tempfile.TemporaryDirectory() as folder:
        command = ["fit", "oxygen", DATA / "estuary/apadbwq.csv", "-o", Path(folder, "model")]
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-m", "limnos", *command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(child.pid, 0)
        ours = time.perf_counter() - start
    assert status == 0
    X, y = rows("estuary", 10**6)
    peer = timed(lambda: IntelSVR(n_jobs=CORES).fit(X, y))[0]
    note = f"({ours:.1f} s against {peer:.1f} s)"
    target(
        "fit oxygen on the estuary, against one intelex fit",
        ours / peer,
        at_most=1,
        unit="×",
        note=note,
    )
    target("its peak memory", usage.ru_maxrss / 2**20, at_most=2, unit=" GB")


def main():
    whole_command()
    for name in RECORDS:
        accuracy(name)


if __name__ == "__main__":
    main()
