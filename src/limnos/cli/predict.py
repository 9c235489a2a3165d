"""``limnos predict``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from limnos.cli.options import Figures, Jobs, Json, Report, TableOutput
from limnos.cli.output import deliver
from limnos.cli.reading import Files, Reading, reads_files
from limnos.errors import LimnosError


@reads_files
def run(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from 'limnos fit'.")],
    files: Files,
    reading: Reading,
    output: TableOutput = None,
    every: Annotated[
        str | None,
        typer.Option("--every", metavar="SPAN", help="Forecast: replay the history, such as 1h."),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option("--threshold", metavar="MG/L", help="Forecast: the oxygen level to warn of."),
    ] = None,
    report: Report = None,
    figures: Figures = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Estimate, forecast or grade with a saved model."""
    from limnos.files import read, write
    from limnos.models import load

    fitted = load(model)
    given = {"every": every, "threshold": threshold}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if options and fitted.kind != "forecaster":
        raise LimnosError(
            f"--{next(iter(options))} is for a model from 'limnos fit forecast', and {model} is a "
            f"{fitted.kind.replace('-', ' ')}."
        )
    fitted.jobs = jobs
    result = fitted.outlook(read(files, **reading), **options)
    if output is not None:
        write(result.table, output)
    deliver(result, as_json=as_json, report=report, figures=figures)
