"""Hourly forecasts replayed over later weeks, against LightGBM and the farmer's rules of thumb."""

import lightgbm
import numpy as np
import optuna
import polars as pl

import limnos
from benchmarks.measure import CORES, target, timed
from benchmarks.water import RECORDS, before, record
from limnos.models.forecast.results import WARN
from limnos.models.forecast.series import DAY, HOUR, Series
from limnos.models.scores import score

HORIZONS = (1, 3, 6, 12)
THRESHOLD = 3.0
NIGHT = 11
USUAL = {"n_estimators": 300, "learning_rate": 0.05}


def lagged(series, moments):
    """24 hours of hourly lags and the hour; and what followed at each of 24 hours."""
    lags = series.do_at(moments.clock[:, None] - HOUR * np.arange(25))
    return np.column_stack([lags, moments.hours]), series.path(moments.clock, 24)


def boosted(X, y, **settings):
    known = np.isfinite(y) & np.isfinite(X[:, 0])
    return lightgbm.LGBMRegressor(**settings, n_jobs=CORES, verbose=-1).fit(X[known], y[known])


def training_rows(name):
    series = Series.of(before(name))
    order = np.argsort(series.readings.wall, kind="stable")
    return lagged(series, series.readings[order])


def tuned_peer(name):
    """30 Optuna trials at 6 hours ahead, scored on the latest fifth, then a fit for each hour."""
    X, Y = training_rows(name)
    cut = int(0.8 * len(X))

    def error(trial):
        settings = {
            "n_estimators": trial.suggest_int("n_estimators", 100, 500),
            "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.2, log=True),
            "num_leaves": trial.suggest_int("num_leaves", 8, 64, log=True),
            "min_child_samples": trial.suggest_int("min_child_samples", 10, 100, log=True),
        }
        return score(Y[cut:, 5], boosted(X[:cut], Y[:cut, 5], **settings).predict(X[cut:])).rmse

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(error, n_trials=30)
    return [boosted(X, y, **study.best_params) for y in Y.T]


def measure(name):
    table, cut = record(name)
    seconds, model = timed(lambda: limnos.Forecaster(jobs=CORES).fit(before(name)))
    if name == "ponds":
        peer_seconds, peers = timed(lambda: tuned_peer(name))
        note = f"({seconds:.1f} s against {peer_seconds:.1f} s)"
        target(
            "fitting, against tuned LightGBM",
            seconds / peer_seconds,
            at_most=0.5,
            unit="×",
            note=note,
        )
    else:
        X, Y = training_rows(name)
        peers = {hours - 1: boosted(X, Y[:, hours - 1], **USUAL) for hours in HORIZONS}

    series = Series.of(table)
    origins, replay = series.ticks(HOUR), model.predict(table, every="1h")
    later = (replay["time"] >= cut).to_numpy()[::24]
    found = {
        c: replay[c].to_numpy().reshape(-1, 24)[later]
        for c in replay.select(pl.col(pl.Float64)).columns
    }
    origins = origins[later]
    X, truth = lagged(series, origins)
    truth[np.isnan(found["do_forecast"])] = np.nan

    gains = []
    for hours in HORIZONS:
        own = score(truth[:, hours - 1], found["do_forecast"][:, hours - 1]).rmse
        peer = score(truth[:, hours - 1], peers[hours - 1].predict(X)).rmse
        gains.append(100 * (1 - own / peer))
        note = f"({own:.3f} against {peer:.3f} mg/L)"
        target(
            f"{name}, {hours} h, RMSE under LightGBM", gains[-1], at_least=0, unit="%", note=note
        )
    target(f"{name}, on average", np.mean(gains), at_least=5, unit="%")

    held = (found["do_lower"] <= truth) & (truth <= found["do_upper"])
    target(
        f"{name}, coverage",
        100 * held[np.isfinite(truth)].mean(),
        at_least=87,
        at_most=93,
        unit="%",
    )
    if (low := truth < THRESHOLD).any():
        note = f"({low.sum():,} forecasts)"
        target(
            f"{name}, coverage under 3 mg/L",
            100 * held[low].mean(),
            at_least=87,
            unit="%",
            note=note,
        )
    nights(name, series, origins, found)


def nights(name, series, origins, found):
    lowest, last = (series.lowest(origins.clock - ago, NIGHT)[:, -1] for ago in (0, DAY))
    minimum, chance = found["do_min"][:, NIGHT - 1], found["p_low"][:, NIGHT - 1]
    evening = (origins.hours == 21) & np.isfinite(lowest + last + chance)
    lowest, last, minimum, chance = (v[evening] for v in (lowest, last, minimum, chance))
    own, naive = np.abs(minimum - lowest).mean(), np.abs(last - lowest).mean()
    note = f"({own:.3f} against {naive:.3f} mg/L, {len(lowest)} nights)"
    target(
        f"{name}, night minimum, MAE under last night's",
        100 * (1 - own / naive),
        at_least=15,
        unit="%",
        note=note,
    )
    if name != "ponds":
        return
    low = lowest < THRESHOLD
    rules = {
        "forecast": chance,
        "same as last night": 1.0 * (last < THRESHOLD),
        "always warn": np.ones(len(low)),
    }
    scores = {
        rule: (
            100 * np.mean(p[low] >= WARN),
            100 * np.mean(p[~low] < WARN),
            np.mean((p - low) ** 2),
        )
        for rule, p in rules.items()
    }
    for rule, (caught, quiet, brier) in scores.items():
        print(f"       {rule}: caught {caught:.1f}%, quiet {quiet:.1f}%, Brier {brier:.3f}")
    caught, quiet, brier = scores.pop("forecast")
    target("low nights caught", caught, at_least=95, unit="%", note=f"(of {low.sum()})")
    target("safe nights kept quiet", quiet, at_least=70, unit="%", note=f"(of {(~low).sum()})")
    quietest = 100 * np.mean(chance[~low] < np.quantile(chance[low], 0.05, method="lower"))
    print(f"       at the highest level that catches 95%, chosen afterwards: quiet {quietest:.0f}%")
    target("Brier score", brier, at_most=round(min(s[2] for s in scores.values()), 3))


def main():
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    limnos.Forecaster(6).fit(before("ponds").head(1000))
    for name in RECORDS:
        measure(name)


if __name__ == "__main__":
    main()
