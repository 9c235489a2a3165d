"""Showing charts in a web page with no network."""

from functools import cache

import vl_convert


@cache
def vega_bundle() -> str:
    """JavaScript that defines ``vegaEmbed``. Pass it ``ast: true``, and it needs no ``eval``."""
    return vl_convert.javascript_bundle()  # type: ignore[call-arg]
