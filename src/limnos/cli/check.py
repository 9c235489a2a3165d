"""``limnos check``."""

from limnos.cli.options import Figures, Json, Report, TableOutput
from limnos.cli.output import deliver
from limnos.cli.reading import Files, Reading, reads_files


@reads_files
def run(
    files: Files,
    reading: Reading,
    output: TableOutput = None,
    report: Report = None,
    figures: Figures = None,
    as_json: Json = False,
) -> None:
    """Say how files were read and which readings to distrust."""
    from limnos.files import check, write

    result = check(files, **reading)
    if output is not None:
        write(result.table, output)
    deliver(result, as_json=as_json, report=report, figures=figures)
