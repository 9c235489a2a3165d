"""Whether a model can be trusted, in a technician's words. docs/reports.md states the limits."""

import math

from limnos.report.document import Remark, Tone
from limnos.results import counted

_CLEAR_GAIN = 0.1
_COVERAGE = (0.85, 0.75)
_CAUGHT = (0.9, 0.7)
_FEW_SPELLS = 5


def _tone(share: float, limits: tuple[float, float]) -> Tone:
    return Tone.GOOD if share >= limits[0] else Tone.CAUTION if share >= limits[1] else Tone.BAD


def against_baseline(error: float, naive: float, baseline: str, *, saved: bool) -> Remark:
    """`saved` says whether the model, rather than the baseline, is in the model file."""
    if not error < naive:
        return Remark(
            Tone.BAD,
            "It is no better than a simple rule.",
            f"The rule is “{baseline}”"
            + ("." if saved else ", which was saved instead. It cannot see a sudden change."),
        )
    gain = 1 - error / naive
    evidence = f"Its error is {gain:.0%} smaller than that of “{baseline}”."
    if gain < _CLEAR_GAIN:
        return Remark(Tone.CAUTION, "It is only a little better than a simple rule.", evidence)
    return Remark(Tone.GOOD, "It beats a simple rule.", evidence)


def band(coverage: float, coverage_low: float, low: str) -> Remark | None:
    """`coverage_low` is of the readings under the level `low`, and NaN if there are none."""
    if math.isnan(coverage):
        return None
    evidence = f"It held {coverage:.0%} of the test readings"
    if not math.isnan(coverage_low):
        evidence += f", and {coverage_low:.0%} of those under {low}"
    tone = _tone(min(coverage, coverage_low), _COVERAGE)
    claim = "The 90% band is honest." if tone is Tone.GOOD else "The 90% band is too narrow."
    return Remark(tone, claim, evidence + ".")


def low_spells(spells: int, caught: int, lead_hours: float, false: int, low: str) -> Remark:
    """How the model's warnings met the test's spells of oxygen under `low`."""
    alarms = f"It gave {counted(false, 'false warning')}."
    if not spells:
        evidence = f"Oxygen never fell under {low} in the test. {alarms}"
        return Remark(Tone.CAUTION, "Its warnings of low oxygen are untested.", evidence)
    lead = f", typically {lead_hours:.1f} h ahead" if lead_hours > 0 else ""
    evidence = f"It warned of {caught:,} of {counted(spells, 'spell')} under {low}{lead}. {alarms}"
    tone = _tone(caught / spells, _CAUGHT)
    if tone is not Tone.GOOD:
        claim = f"It misses {'some' if tone is Tone.CAUTION else 'many'} spells of low oxygen."
        return Remark(tone, claim, evidence)
    if spells < _FEW_SPELLS:
        return Remark(Tone.CAUTION, "Its warnings of low oxygen are barely tested.", evidence)
    return Remark(tone, "It warns of low oxygen.", evidence)
