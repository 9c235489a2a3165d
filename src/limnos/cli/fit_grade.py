"""``limnos fit grade``."""

from pathlib import Path
from typing import Annotated

import typer

from limnos.cli.grade import Lakes, StandardName, WaterBody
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

Generate = Annotated[
    int,
    typer.Option(
        "--generate", min=0, metavar="N", help="Also learn from N samples made from class limits."
    ),
]


@reads_files
def run(
    files: Files,
    reading: Reading,
    output: ModelOutput,
    inputs: Inputs = None,
    recipe: RecipeChoice = Recipe.default,
    water_body: WaterBody = None,
    lakes: Lakes = None,
    standard: StandardName = Path("gb3838"),
    generate: Generate = 0,
    seed: Seed = 0,
    jobs: Jobs = None,
    report: Report = None,
    figures: Figures = None,
    as_json: Json = False,
) -> None:
    """Learn water classes from your own labels, or from fewer probes."""
    from limnos.files import read
    from limnos.models import Grader

    grader = Grader(
        inputs=split_names(inputs),
        recipe=recipe,
        standard=standard,
        water_body=water_body,
        lakes=lakes,
        generate=generate,
        seed=seed,
        jobs=jobs,
        progress=True,
    ).fit(read(files, **reading))
    grader.save(output)
    deliver(grader.result_, as_json=as_json, report=report, figures=figures)
