"""The judge of a pond on real records: stuck probes found, false doubts, and its speed."""

from collections import Counter
from datetime import timedelta

import numpy as np
import polars as pl

from benchmarks.measure import target, timed
from benchmarks.water import record
from limnos.watch import Farm, Kind, Limits, Risk, readings_of, states
from limnos.water.quality import findings
from limnos.water.series_checks import Finding

TRIALS = 1000
FAULTS = {"frozen": [0], "flickering by 0.01": [0, 0.01], "flickering by ±0.02": [-0.02, 0, 0.02]}


def stuck_trials(table, wobble, seed=0):
    """Each trial's risk 90 minutes after its probe sticks. Only ponds that were `ok` are tried."""
    rng, step, now = np.random.default_rng(seed), timedelta(minutes=15), table["time"].max()
    sites, trials = table.partition_by("site", as_dict=True), []
    for n, (site, time, do) in enumerate(
        table.filter(pl.col("do") > 0).sample(TRIALS, seed=seed)["site", "time", "do"].rows()
    ):
        past = sites[site,].filter(pl.col("time").is_between(time - timedelta(days=1), time))
        stuck = {"time": [time + k * step for k in range(1, 7)], "do": do + rng.choice(wobble, 6)}
        rows = pl.concat([past["time", "do"], pl.DataFrame(stuck)])
        # All the trials stick at one moment, so that one call judges them.
        trials.append(rows.with_columns(pl.col("time") + (now - time), site=pl.lit(str(n))))
    before, after = (states(pl.concat(trials), at=at) for at in (now, now + 6 * step))
    return [after[site].risk for site, state in before.items() if state.risk is Risk.OK]


def alerts(table):
    farm, found = Farm(lambda _: Limits()), {}
    for site, reading in readings_of(table):
        watch = farm.watch(site)
        watch.pond.observe(reading)
        found |= {alert.id: alert for alert, *_ in watch.judge(reading.time)}
    return list(found.values())


def main():
    ponds, _ = record("ponds")
    for name, wobble in FAULTS.items():
        risks = stuck_trials(ponds, wobble)
        share = 100 * np.mean([risk is not Risk.OK for risk in risks])
        note = f"{len(risks)} trials"
        target(f"ponds, {name}: not ok in 90 min", share, at_least=95, unit="%", note=note)
    risks = stuck_trials(ponds.with_columns(pl.col("do").round(1)), [0])
    share = np.mean([risk is not Risk.OK for risk in risks])
    print(f"       frozen, with the ponds rounded to tenths: {share:.0%}")
    for name in ("ponds", "lake", "estuary"):
        table = record(name)[0].drop_nulls("do")
        for live in (True, False):
            codes = findings(table, live=live, only=["do"])["do"]
            share = 100 * np.isin(codes, [Finding.STILL, Finding.FLAT, Finding.STUCK]).mean()
            how = "live" if live else "with hindsight"
            target(f"{name}: taken for stuck, {how}", share, at_most=1, unit="%")
        print(f"       perhaps percent: {100 * np.mean(codes == Finding.PERHAPS_PERCENT):.2g}%")
        seconds, found = timed(lambda table=table: alerts(table))
        faults = Counter(a.facts.reason.value for a in found if a.kind is Kind.PROBE)
        days = table.select("site", pl.col("time").dt.date()).n_unique()
        print(f"       probe alerts in {days} site-days: {dict(faults)}")
        print(f"       {table.height:,} readings judged one by one in {seconds:.2f} s")


if __name__ == "__main__":
    main()
