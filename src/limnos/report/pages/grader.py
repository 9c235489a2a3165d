"""The reports of ``limnos fit grade`` and of its predictions."""

from limnos.models.grade.results import Estimates, GraderResult
from limnos.report.classes import confusion_matrix, pareto_fronts, true_and_predicted
from limnos.report.document import Figure, Page, shown
from limnos.report.pages.grade import class_counts
from limnos.report.searches import convergence
from limnos.report.specs import bars
from limnos.report.theme import BLUE, GREY


def fit_page(result: GraderResult) -> Page:
    labels = dict(zip(result.classes, result.labels, strict=True))
    accuracies = {
        "This model": result.accuracy,
        "The rule, on the same inputs": result.rule_accuracy,
        "Always the commonest class": result.commonest_accuracy,
    }
    return Page(
        "Learned grader",
        {
            "of test rows graded right": shown(result.accuracy, ".1%"),
            "of polluted test rows called cleaner": shown(result.too_clean, ".1%"),
            "test rows": f"{result.test_rows:,}",
            f"of {result.train_rows:,} training rows kept": f"{result.kept:,}",
        },
        [
            Figure(
                "accuracy",
                "Against the alternatives",
                "The test rows played no part in fitting or tuning. Longer is better.",
                bars(accuracies, "Graded right", colours=[BLUE, GREY, GREY], form=".1%"),
            ),
            confusion_matrix(result.confusion, result.labels),
            Figure(
                "true-and-predicted",
                "True and predicted class",
                "Up to 150 test rows. A red diamond under its row's class is water called cleaner "
                "than it is.",
                true_and_predicted(result.test, labels, None),
            ),
            pareto_fronts(result.training, result.front_inputs, labels),
            convergence(result.history, "Cross-validated accuracy"),
        ],
    )


def estimates_page(result: Estimates) -> Page:
    facts = {f"rows with status {name}": f"{n:,}" for name, n in result.statuses.items()}
    caption = "The learned grader's estimates, not the standard's rule."
    return Page("Estimated classes", facts, [class_counts(result.classes, caption)])
