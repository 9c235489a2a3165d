"""The checker passes a made-up history that is right, and catches those that are wrong."""

import subprocess
import sys
from pathlib import Path

import pytest

from .checker import Checker
from .terms import DAY, HOUR, START, Reading, Settings

POND = "pond-01"
LOW = f"LOW OXYGEN, {POND}: oxygen is 2.6 mg/L, under 3. [#1]"
CRITICAL = f"CRITICAL LOW OXYGEN, worse, {POND}: oxygen is 1.7 mg/L, under 3. [#1]"
SILENT = f"SILENT, {POND}: no reading has come. [#2]"
CLEARED = f"Cleared, {POND}: oxygen is back to 5.2 mg/L."


def play(oxygen, lines, answer_at=None, start=START):
    """A value every 15 minutes, or None. `lines` has what the phones got, by the minute."""
    checker = Checker(Settings())
    for minute in range(0, 15 * len(oxygen), 5):
        now = checker.now = start + minute
        if minute % 15 == 0 and (do := oxygen[minute // 15]):
            checker.delivered([Reading(POND, "probe", now, now, do, do)])
        told = lines.get(minute, "").splitlines()
        checker.turned({"worker": told, "owner": told})
        if minute == answer_at:
            checker.answered(POND, "seen")
    return checker


def kinds(checker):
    return [breach.kind for breach in checker.breaches]


def test_a_night_that_is_told_rightly_passes():
    lines = {20: LOW, 45: CRITICAL, 60: CRITICAL, 75: CRITICAL, 90: CLEARED}
    assert kinds(play([4, 2.6, 2.4, 1.7, 2.8, 5, 5.2], lines, answer_at=25)) == []


@pytest.mark.parametrize(
    ("oxygen", "lines", "answer_at", "kind"),
    [
        ([4, 2.6], {25: LOW}, None, "low not told"),
        ([4, 2.6, 1.7], {15: LOW, 35: CRITICAL}, 20, "low not told"),
        ([4, 2.6, 2.5, 2.4], {15: LOW}, None, "quiet while low"),
        ([1.7, 1.6, 1.5, 1.4, 1.3, 1.2], {0: CRITICAL}, 5, "quiet while low"),
        ([2.6, 3.2], {0: LOW, 15: CLEARED}, 5, "cleared while low"),
        ([7, None, None, None, None], {60: SILENT}, None, "blind not told"),
        ([2.6, None, None, None, None], {0: LOW}, 5, "blind not told"),
        ([9, 8.8, 8.6], {30: SILENT}, None, "woken for a healthy pond"),
        ([5, 4.8, 4.6], {30: LOW}, None, "low alarm with no low value"),
        ([1.6, 1.7], {0: CRITICAL.replace("1.7", "1.6"), 15: CRITICAL}, None, "worse but higher"),
    ],
)
def test_a_wrong_night_is_caught(oxygen, lines, answer_at, kind):
    assert kinds(play(oxygen, lines, answer_at)) == [kind]


def test_a_morning_may_not_hide_a_low():
    lines = {0: LOW, 60: f"MORNING.\nNo low reading: {POND}."}
    checker = play([2.6, 3.4, 4.2, 5, 5.5], lines, answer_at=0, start=DAY + 7 * HOUR)
    assert kinds(checker) == ["morning says no low reading"]


def test_a_low_pond_may_not_be_shown_as_ok():
    checker = play([2.6], {0: LOW})
    checker.shown({"time": "2026-06-17T16:10+08:00", "ponds": [{"site": POND, "risk": "ok"}]})
    assert kinds(checker) == ["ok but low"]
    assert "sends 2.6" in str(checker.breaches[0])


def test_lost_and_doubled_values_are_caught():
    checker = play([7, 6.8], {})
    checker.stored([{"site": POND, "do": 7}] * 2)
    assert kinds(checker) == ["value lost", "value doubled"]


def test_the_checker_imports_nothing_from_limnos():
    code = "import sys, farm.checker; sys.exit('limnos' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1]).returncode == 0
    )
