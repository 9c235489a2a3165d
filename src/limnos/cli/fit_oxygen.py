"""``limnos fit oxygen``."""

from typing import Annotated

import typer

from limnos.cli.options import (
    Figures,
    Inputs,
    Jobs,
    Json,
    ModelOutput,
    Recipe,
    RecipeChoice,
    Report,
    Seed,
    split_names,
)
from limnos.cli.output import deliver
from limnos.cli.reading import Files, Reading, reads_files

Target = Annotated[str, typer.Option("--target", metavar="COLUMN", help="The column to estimate.")]


@reads_files
def run(
    files: Files,
    reading: Reading,
    output: ModelOutput,
    recipe: RecipeChoice = Recipe.default,
    target: Target = "do",
    inputs: Inputs = None,
    report: Report = None,
    figures: Figures = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Learn to estimate dissolved oxygen from the other probes."""
    from limnos.files import read
    from limnos.models import SoftSensor

    readings = read(files, **reading)
    sensor = SoftSensor(
        target=target,
        inputs=split_names(inputs),
        recipe=recipe,
        seed=seed,
        jobs=jobs,
        progress=True,
    ).fit(readings)
    sensor.save(output)
    deliver(sensor.result_, as_json=as_json, report=report, figures=figures)
