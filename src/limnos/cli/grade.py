"""``limnos grade``, and the options that ``limnos fit grade`` shares with it."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from limnos.cli.options import Figures, Json, Report, TableOutput
from limnos.cli.output import deliver
from limnos.cli.reading import Files, Reading, reads_files


class Body(StrEnum):
    river = "river"
    lake = "lake"


class Period(StrEnum):
    month = "month"
    year = "year"


WaterBody = Annotated[
    Body | None,
    typer.Option("--water-body", case_sensitive=False, help="The limits to use for every site."),
]
Lakes = Annotated[
    Path | None,
    typer.Option("--lakes", metavar="FILE", help="A list of the sites that are lakes."),
]
StandardName = Annotated[
    Path,
    typer.Option("--standard", metavar="NAME|FILE", help="gb3838, paper, or your own TOML file."),
]


@reads_files
def run(
    files: Files,
    reading: Reading,
    output: TableOutput = None,
    water_body: WaterBody = None,
    lakes: Lakes = None,
    by: Annotated[
        Period | None, typer.Option("--by", help="Grade each site's means for these periods.")
    ] = None,
    rounding: Annotated[
        bool, typer.Option("--rounding/--no-rounding", help="Round period means by GB/T 8170.")
    ] = True,
    standard: StandardName = Path("gb3838"),
    saturation: Annotated[
        bool, typer.Option("--saturation", help="Count oxygen at 90% saturation as class Ⅰ.")
    ] = False,
    report: Report = None,
    figures: Figures = None,
    as_json: Json = False,
) -> None:
    """Give each sample's class by GB 3838, with the reason."""
    from limnos.files import read, write
    from limnos.grading import assess

    result = assess(
        read(files, **reading),
        water_body=water_body,
        lakes=lakes,
        standard=standard,
        saturation=saturation,
        by=by,
        rounding=rounding,
    )
    if output is not None:
        write(result.table, output)
    deliver(result, as_json=as_json, report=report, figures=figures)
