"""The report of ``limnos fit grade``."""

import math

from limnos.models.grade.results import GraderResult
from limnos.report.classes import confusion_matrix, pareto_fronts, true_and_predicted
from limnos.report.document import (
    Figure,
    Page,
    Remark,
    Table,
    Tone,
    notes,
    particulars,
    shown,
)
from limnos.report.searches import convergence, settings
from limnos.report.specs import bars, label
from limnos.report.theme import BLUE, GREY
from limnos.results import counted

_PASSED = (0.05, 0.2)  # shares of polluted rows called clean: a caution, and a failure


def page(result: GraderResult) -> Page:
    labels = dict(zip(result.classes, result.labels, strict=True))
    accuracies = {
        "This grader": result.accuracy,
        "The rule, on the same inputs": result.rule_accuracy,
        "The rule, on all its indicators": result.full_rule_accuracy,
        "Always the commonest class": result.commonest_accuracy,
    }
    if result.full_rule_accuracy == result.rule_accuracy:
        del accuracies["The rule, on all its indicators"]
    accuracies = {name: value for name, value in accuracies.items() if not math.isnan(value)}
    return Page(
        "Learned grader",
        f"Every score is on {counted(result.test_rows, 'real test row')} ({result.split}) that "
        "played no part in fitting or tuning.",
        {
            "of test rows graded right": shown(result.accuracy, ".1%"),
            "by always naming the commonest class": shown(result.commonest_accuracy, ".1%"),
            "of polluted test rows called cleaner than they are": shown(result.too_clean, ".1%"),
        },
        [*_remarks(result), *notes(result.notes)],
        [
            Figure(
                "accuracy",
                "Against the alternatives",
                "Longer is better.",
                bars(accuracies, "Graded right", colours=[BLUE, GREY, GREY, GREY], form=".1%"),
            ),
            confusion_matrix(result.confusion, result.labels),
            _recall(result),
            Figure(
                "true-and-predicted",
                "True and predicted class",
                "Up to 150 test rows. A red diamond under its row's class is water called cleaner "
                "than it is.",
                true_and_predicted(result.test, labels, None),
            ),
            _method(result),
            pareto_fronts(result.training, result.front_inputs, labels),
            convergence(result.history, "Cross-validated accuracy"),
        ],
    )


def _remarks(result: GraderResult) -> list[Remark]:
    remarks = []
    guess = f"Always naming the commonest class gets {result.commonest_accuracy:.1%} right."
    if result.accuracy <= result.commonest_accuracy:
        remarks.append(Remark(Tone.BAD, "It is no better than a guess.", guess))
    else:
        remarks.append(Remark(Tone.GOOD, "It beats a guess.", guess))
    if result.rule_is_better:
        evidence = "The standard's rule does as well on the same inputs, and gives its reasons."
        remarks.append(Remark(Tone.CAUTION, "You do not need it.", evidence))
    if not result.polluted_rows:
        evidence = f"No test row is worse than class {result.target}."
        return [*remarks, Remark(Tone.CAUTION, "Polluted water is untested.", evidence)]
    tone = Tone(Tone.GOOD + sum(result.passed > limit for limit in _PASSED))
    often = {Tone.GOOD: "seldom", Tone.CAUTION: "sometimes", Tone.BAD: "often"}[tone]
    evidence = (
        f"Of {counted(result.polluted_rows, 'test row')} worse than class {result.target}, it "
        f"called {result.passed:.1%} class {result.target} or better."
    )
    return [*remarks, Remark(tone, f"It {often} passes polluted water.", evidence)]


def _recall(result: GraderResult) -> Table:
    counts = zip(result.labels, result.confusion, strict=True)
    rows = [[name, f"{sum(row):,}", shown(result.recall[name], ".1%")] for name, row in counts]
    caption = "A class with few test rows has a rough figure."
    return Table("Class by class", ["True class", "Test rows", "Graded right"], rows, caption)


def _method(result: GraderResult) -> Table:
    generated = f" and {result.generated:,} generated" if result.generated else ""
    reported = result.source == "reported_grade"
    return particulars(
        "How it was made",
        {
            "Recipe": result.recipe,
            "Classes": "those in the file" if reported else f"the rule of {result.standard}",
            "Inputs": ", ".join(map(label, result.inputs)),
            "Training rows": f"{result.train_rows:,} real{generated}; {result.kept:,} kept",
            "SVM": f"{settings(result.parameters)}; from {result.evaluations:,} candidates",
            "Probabilities": f"off by {shown(result.calibration_error, '.1%')} on average",
        },
    )
