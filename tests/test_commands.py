"""What all the commands promise alike."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
POND, STATIONS = EXAMPLES / "pond.csv", EXAMPLES / "stations.csv"


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"polars", "numpy", "numba", "sklearn"}),
        (["check", POND], {"numba", "sklearn"}),
        (["grade", STATIONS], {"numba", "sklearn"}),
    ],
)
def test_light_commands_import_nothing_heavy(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "limnos", *arguments]
    log = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "limnos" in imported
    assert not imported & unwanted


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "absent.csv"], "absent.csv"),
        (["check", POND, "-o", "table.doc"], ".xlsx"),
        (["fit", "oxygen", POND, "-o", "model", "--target", "colour"], "colour"),
        (["fit", "forecast", POND, "-o", "model", "--horizon", "soon"], "soon"),
        (["predict", POND, POND], "not a Limnos model"),
        (["grade", STATIONS, "--standard", "mine"], "mine"),
    ],
)
def test_a_mistake_is_one_message_and_writes_nothing(cli, tmp_path, arguments, cause):
    done = cli(*arguments, code=2, cwd=tmp_path)
    assert cause in done.stderr
    assert done.stdout == ""
    assert list(tmp_path.iterdir()) == []


def test_json_is_one_object(cli):
    assert json.loads(cli("check", POND, "--json").stdout)["rows"] == 2880
    assert json.loads(cli("grade", STATIONS, "--json").stdout)["rows"] == 1200


def test_the_committed_examples_are_those_that_the_command_writes(cli, tmp_path):
    cli("example", tmp_path)
    for path in EXAMPLES.glob("*.csv"):
        assert (tmp_path / path.name).read_text("utf-8") == path.read_text("utf-8")
