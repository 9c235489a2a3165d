"""The look of every chart: type, lines and colours that colour-blind readers can tell apart."""

from typing import Any

Spec = dict[str, Any]
"""A Vega-Lite specification, or a part of one."""

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY = "#CC79A7", "#56B4E9"
INK, GREY, PALE = "#1F2933", "#7B8794", "#E4E7EB"

COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, RED, INK, GREY)
SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down")
DASHES = ((1, 0), (6, 3), (2, 2), (8, 3, 2, 3), (12, 4), (1, 4))
CLASS_COLOURS = ("#2166AC", "#67A9CF", "#C6E2EE", "#FDD97E", "#F07A43", "#A50026")
"""Clean to polluted. The turn from blue to yellow is the usual target, class Ⅲ."""

FONT = (
    "Arial, Helvetica, 'Liberation Sans', 'Noto Sans CJK SC', 'Microsoft YaHei', 'PingFang SC', "
    "sans-serif"
)
WIDTH = 700
DOT = {"type": "point", "size": 16, "opacity": 0.45}
BESIDE = {"orient": "right", "titleOrient": "top", "gradientLength": 140}
"""The place of a legend that is a ramp of colour."""

_GUIDE = {
    "labelFontSize": 12,
    "labelColor": INK,
    "titleFontSize": 12,
    "titleFontWeight": "normal",
    "titleColor": INK,
}
_CONFIG = {
    "font": FONT,
    "background": "white",
    "timeFormat": "%Y-%m-%d %H:%M",
    "view": {"stroke": None},
    "title": {"anchor": "start", "frame": "group", "fontSize": 13, "color": INK, "limit": WIDTH},
    "axis": {**_GUIDE, "gridColor": PALE, "domainColor": GREY, "tickColor": GREY},
    "axisBand": {"ticks": False, "labelPadding": 6, "labelLimit": 220},
    "legend": {
        **_GUIDE,
        "orient": "top",
        "offset": 10,
        "columns": 7,
        "titleOrient": "left",
        "symbolOpacity": 1,
        "labelLimit": 260,
    },
    "concat": {"spacing": 18},
    "line": {"strokeWidth": 1.5, "strokeJoin": "round", "strokeCap": "round"},
    "point": {"filled": True, "tooltip": True},
    "bar": {"tooltip": True},
    "rect": {"tooltip": True},
    "text": {"fontSize": 12, "color": INK},
    "mark": {"color": BLUE, "aria": False},
}


def styled(spec: Spec) -> Spec:
    """A whole Vega-Lite document in Limnos's look."""
    return {"$schema": "https://vega.github.io/schema/vega-lite/v6.json", **spec, "config": _CONFIG}
