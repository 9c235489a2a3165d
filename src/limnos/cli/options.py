"""Options that several commands share, so that they agree in name and wording."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


def _in_existing_folder(path: Path | None) -> Path | None:
    """Refuse before the work, not after it."""
    if path is not None and not path.parent.is_dir():
        raise typer.BadParameter(f"the folder {path.parent} does not exist.")
    return path


def _output(*names: str, metavar: str, help: str) -> object:
    return typer.Option(
        *names, metavar=metavar, help=help, dir_okay=False, callback=_in_existing_folder
    )


class Recipe(StrEnum):
    default = "default"
    paper = "paper"


TableOutput = Annotated[
    Path | None,
    _output("-o", "--output", metavar="TABLE", help="Write the table: .csv, .xlsx or .parquet."),
]
ModelOutput = Annotated[
    Path, _output("-o", "--output", metavar="MODEL", help="The model file to write.")
]
Report = Annotated[
    Path | None, _output("--report", metavar="HTML", help="Write a self-contained HTML report.")
]
Figures = Annotated[
    Path | None,
    typer.Option("--figures", metavar="DIR", file_okay=False, help="Save charts as SVG and PNG."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, not the summary.")]
Seed = Annotated[
    int, typer.Option("--seed", min=0, max=2**32 - 1, metavar="N", help="The random seed.")
]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", min=1, metavar="N", help="Cores to use.", show_default="all"),
]
RecipeChoice = Annotated[
    Recipe, typer.Option("--recipe", help="'paper' is the published method as written.")
]
Inputs = Annotated[
    str | None,
    typer.Option("--inputs", metavar="A,B", help="The columns to learn from, with commas between."),
]


def split_names(names: str | None) -> list[str] | None:
    """The names in an ``--inputs`` value."""
    if names is None:
        return None
    return [name.strip() for name in names.replace("，", ",").split(",") if name.strip()]
