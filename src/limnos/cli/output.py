"""Handing a result to the user: the summary or JSON, and the report and figures if asked for."""

import json
from pathlib import Path

import typer

from limnos.results import Result, plain


def deliver(
    result: Result, *, as_json: bool, report: Path | None = None, figures: Path | None = None
) -> None:
    if report is not None:
        from limnos.report import write_report

        write_report(result, report)
    if figures is not None:
        from limnos.report import write_figures

        write_figures(result, figures)
    if as_json:
        typer.echo(json.dumps({"verdict": result.verdict, **plain(result)}, ensure_ascii=False))
    else:
        typer.echo(result.summary())
