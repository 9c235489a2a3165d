from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from limnos.water.quality import flag
from limnos.water.simulated import pond, stations

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def dawns(table):
    night = table.filter(pl.col("time").dt.hour() < 12)
    return night.group_by(pl.col("time").dt.date(), maintain_order=True).agg(
        lowest=pl.col("do").min(), hour=pl.col("time").get(pl.col("do").arg_min()).dt.hour()
    )


def test_a_seed_fixes_the_pond_and_more_days_only_add_rows():
    assert_frame_equal(pond(9, seed=1).head(4 * 96), pond(4, seed=1))
    assert not pond(4, seed=1).equals(pond(4, seed=2))


def test_oxygen_is_lowest_near_dawn_and_moves_with_ph():
    table = pond(60, seed=4)
    assert 5 <= dawns(table)["hour"].median() <= 7
    assert 0.2 < (dawns(table)["lowest"] < 3).mean() < 0.8
    assert table.select(pl.corr("do", "ph")).item() > 0.7


@pytest.mark.parametrize("seed", range(5))
def test_a_bad_night_strikes_a_safe_pond(seed):
    lowest = dawns(pond(5, seed, stocking=0.6, bad_night=datetime(2026, 6, 3)))["lowest"]
    assert lowest[:3].min() > 3
    assert lowest[3] < 2


@pytest.mark.parametrize("failure", ["stuck", "zero", "drift", "missing"])
def test_a_dying_probe_changes_only_later_oxygen(failure):
    healthy, dying = pond(3), pond(3, probe_dies=datetime(2026, 6, 2, 12), failure=failure)
    assert_frame_equal(healthy.drop("do"), dying.drop("do"))
    assert_frame_equal(healthy.head(144), dying.head(144))
    assert healthy["do"][160:].ne_missing(dying["do"][160:]).mean() > 0.95


@pytest.mark.parametrize("table", [pond(30), pond(3, minutes=1), pond(30, minutes=60), stations()])
def test_clean_simulations_pass_every_check(table):
    assert (flag(table).select("^.*_flag$").to_numpy() == 1).all()


def test_the_committed_examples_are_what_the_command_writes(cli, tmp_path):
    assert "simulated" in cli("example", tmp_path / "new").stdout
    written = sorted(path.name for path in (tmp_path / "new").iterdir())
    assert written == ["pond.csv", "ponds.csv", "stations.csv"]
    for name in written:
        assert_frame_equal(pl.read_csv(tmp_path / "new" / name), pl.read_csv(EXAMPLES / name))
    assert pl.read_csv(EXAMPLES / "stations.csv")["reported_grade"].n_unique() == 6
    cli("example", tmp_path / "new")


def test_the_example_never_replaces_a_users_file(cli, tmp_path):
    (tmp_path / "ponds.csv").write_text("mine")
    assert "ponds.csv exists" in cli("example", tmp_path, code=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
