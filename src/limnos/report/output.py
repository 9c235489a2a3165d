"""A result's page as an HTML file, as image files, or as charts for a notebook."""

import json
import logging
import os
import re
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import vl_convert

from limnos import __version__
from limnos.atomic import replacing
from limnos.errors import LimnosError
from limnos.report.document import Figure
from limnos.report.embedding import vega_bundle
from limnos.report.pages import page_of
from limnos.report.theme import FONT, Spec, styled
from limnos.results import Result

if TYPE_CHECKING:
    import altair

log = logging.getLogger(__name__)

_PPI = 300
_CHINESE = re.compile("[\u4e00-\u9fff]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_report(result: Result, path: str | os.PathLike[str]) -> None:
    """Write one HTML file that needs no network: the verdict, the charts, then the summary."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.tests["figure"] = lambda block: isinstance(block, Figure)
    template = files(__package__).joinpath("report.html.jinja").read_text(encoding="utf-8")
    page = page_of(result)
    html = environment.from_string(template).render(
        page=page,
        verdict=result.verdict,
        summary=result.summary().removeprefix(result.verdict).strip("\n"),
        specs=[styled(figure.spec) for figure in page.figures],
        bundle=vega_bundle(),
        font=FONT,
        version=__version__,
    )
    with replacing(path) as draft:
        draft.write_text(html, encoding="utf-8", errors="replace")


def write_figures(result: Result, folder: str | os.PathLike[str]) -> list[Path]:
    """Save each of the report's charts in `folder`, as SVG and as PNG. Returns the files."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LimnosError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    written, chinese = [], False
    for figure in page_of(result).figures:
        svg = to_svg(figure.spec)
        chinese |= bool(_CHINESE.search(svg))
        for suffix, content in ((".svg", svg.encode()), (".png", to_png(svg))):
            written.append(Path(folder, figure.name + suffix))
            with replacing(written[-1]) as draft:
                draft.write_bytes(content)
    if chinese and not _has_chinese_font():
        log.warning(
            "No Chinese font is installed, so Chinese shows as boxes in the PNG files. Install one "
            "(on Debian or Ubuntu: fonts-noto-cjk) and run this again. The SVG files are unharmed."
        )
    return written


def charts(result: Result) -> "dict[str, altair.TopLevelMixin]":
    """The report's charts by name, as Altair charts that show in a notebook."""
    import altair

    return {
        figure.name: altair.Chart.from_dict(json.loads(json.dumps(styled(figure.spec))))
        for figure in page_of(result).figures
    }


def to_svg(spec: Spec) -> str:
    return _NOT_XML.sub("", vl_convert.vegalite_to_svg(styled(spec), allowed_base_urls=[]))


def to_png(svg: str, ppi: float = _PPI) -> bytes:
    """At `ppi`, a full-width chart prints about as wide as a journal's page."""
    return vl_convert.svg_to_png(svg, scale=2 / 3, ppi=ppi)


def _has_chinese_font() -> bool:
    """Without one, any two characters are drawn as the same box."""
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20">'
        f'<text y="16" font-family="{FONT}">{{}}</text></svg>'
    )
    return vl_convert.svg_to_png(svg.format("水")) != vl_convert.svg_to_png(svg.format("氧"))
