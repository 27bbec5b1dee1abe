"""SVG that can stand inside a page: real text, no style attributes, the same bytes every time."""

import io
import re
from typing import Any
from xml.etree import ElementTree

from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from matplotlib.font_manager import FontProperties

from pellucid.figures.drawing.canvas import Canvas
from pellucid.figures.drawing.style import width_of
from pellucid.figures.wording import clean

_FONTS = "system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif"
_ANCHORS = {"left": (0, "start"), "center": (0.5, "middle"), "right": (1, "end")}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_REFERENCE = re.compile(r"(?<=#)[\w-]+")


class _Renderer(RendererSVG):
    """Leaves text to the viewer, which has fonts for every script.

    matplotlib's own switch for that is a setting of the whole process.
    """

    writer: Any

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: object
    ) -> tuple[float, float, float]:
        size = prop.get_size_in_points()
        return width_of(s, size), size, size / 4

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: object = False,
        mtext: Any = None,
    ) -> None:
        size = prop.get_size_in_points()
        share, anchor = _ANCHORS[mtext.get_horizontalalignment()]
        attributes = {
            "x": f"{x + share * width_of(s, size):.1f}",
            "y": f"{y:.1f}",
            "font-size": f"{size:g}",
            "text-anchor": anchor,
            "fill": to_hex(gc.get_rgb()),
        }
        if prop.get_weight() == 700:
            attributes["font-weight"] = "600"
        self.writer.element("text", s, attrib=attributes)


def to_svg(canvas: Canvas, name: str) -> str:
    """`name` keeps this figure's inner ids apart from those of others on the same page."""
    width, height = canvas.figure.get_size_inches() * 72
    renderer = _Renderer(width, height, sink := io.StringIO(), metadata=_NO_METADATA)  # type: ignore[no-untyped-call]
    canvas.figure.draw(renderer)
    renderer.finalize()  # type: ignore[no-untyped-call]
    root = ElementTree.fromstring(sink.getvalue())
    del root[0]  # a style sheet, which would apply to the whole of a page
    _tidy(root, name, canvas.tooltips)
    root.attrib |= {
        "xmlns": "http://www.w3.org/2000/svg",
        "font-family": _FONTS,
        "stroke-linejoin": "round",
        "role": "group",
        "aria-label": clean(canvas.heading.title),
    }
    return ElementTree.tostring(root, "unicode")


def _tidy(root: ElementTree.Element, name: str, tooltips: dict[str, str]) -> None:
    """Styles become attributes, which a strict Content-Security-Policy lets through."""
    renamed: dict[str, str] = {}

    def rename(random_id: str) -> str:
        return renamed.setdefault(random_id, f"{name}-{len(renamed)}")

    for element in list(root.iter()):
        attributes = element.attrib
        element.tag, element.tail = element.tag.rpartition("}")[2], None
        if element.tag != "text":
            element.text = None
        for rule in filter(None, attributes.pop("style", "").split("; ")):
            key, _, value = rule.partition(": ")
            attributes[key] = value
        if link := attributes.pop("{http://www.w3.org/1999/xlink}href", None):
            attributes["href"] = f"#{rename(link[1:])}"
        if clip := attributes.get("clip-path"):
            attributes["clip-path"] = _REFERENCE.sub(lambda found: rename(found[0]), clip)
        if outline := attributes.get("d"):
            attributes["d"] = " ".join(re.sub(r"(\.\d\d)\d+", r"\1", outline).split())
        if (gid := attributes.pop("id", None)) in tooltips:
            ElementTree.SubElement(element, "title").text = tooltips[gid]
            if gid.startswith("neuron-"):
                attributes["id"] = f"{name}-{gid}"
        elif gid and element.tag != "g":
            attributes["id"] = rename(gid)
