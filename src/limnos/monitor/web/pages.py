"""The HTML pages. All that they load comes from this service, so they work with no internet."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from limnos import __version__
from limnos.report import theme

STATIC = Path(__file__).with_name("static")

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True
)


def page(name: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{name}.html").render(values, theme=theme, version=__version__)
