"""A figure that is laid out by hand, in points from the top left.

Charts size themselves from their content, so no layout engine has to draw them twice, and shapes
of one colour share one path. Both keep a figure quick enough to follow a user's typing.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import BoxStyle, PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from pellucid.figures.drawing import style
from pellucid.figures.drawing.style import INK, MUTED, PAPER, RULE, SIZE, SMALL
from pellucid.figures.wording import abridge, clean, number

WIDTH = 640.0
"""Of a figure's body. On an A4 page its text is then 7 to 8 points."""

Point = tuple[float, float]
Align = Literal["left", "center", "right"]

_MARGIN, _TITLE_SIZE, _LEADING = 12.0, 13.0, 13.0
_BOX = [Path.MOVETO, Path.LINETO, Path.LINETO, Path.LINETO, Path.CLOSEPOLY]
_STEPS = [1, 2, 5, 10]
_LINE = [Path.MOVETO, Path.LINETO]
_CURVE = [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4]


class Heading(NamedTuple):
    """What a figure says about itself, so that it can be read apart from its report."""

    title: str
    caption: str


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Canvas:
    """A body of the given size, between a heading and a note. Later shapes cover earlier ones."""

    def __init__(self, heading: Heading, height: float, note: str = "", width: float = WIDTH):
        caption, notes = (style.wrap(clean(t), width, SMALL) for t in (heading.caption, note))
        above = _MARGIN + 28 + _LEADING * len(caption)
        below = _MARGIN + (8 + _LEADING * len(notes) if notes else 0)
        full_width, full_height = width + 2 * _MARGIN, above + height + below
        self.heading, self.width = heading, width
        self.figure = Figure((full_width / 72, full_height / 72), 72, facecolor=PAPER)
        self.figure.set_layout_engine("none")
        self.tooltips: dict[str, str] = {}
        """By the id of an element."""
        self._to_figure = (
            Affine2D().translate(_MARGIN, above).scale(1 / full_width, -1 / full_height)
        ).translate(0, 1)
        self._transform = self._to_figure + self.figure.transFigure
        self.text(0, _MARGIN + 7 - above, heading.title, size=_TITLE_SIZE, bold=True, room=width)
        for top, lines in ((_MARGIN + 25 - above, caption), (height + 15, notes)):
            for index, line in enumerate(lines):
                self.text(0, top + index * _LEADING, line, size=SMALL, colour=MUTED, room=width)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        align: Align = "left",
        *,
        size: float = SIZE,
        colour: str = INK,
        bold: bool = False,
        room: float | None = None,
    ) -> None:
        """One line, centred on `y`. If it is cut to fit `room`, its tooltip has the rest."""
        whole = clean(abridge(text))
        shown = whole if room is None else style.fit(whole, room, size, bold)
        artist = Text(
            x,
            y + 0.35 * size,
            shown,
            color=colour,
            horizontalalignment=align,
            fontproperties=style.font(shown, size, bold),
            parse_math=False,
            usetex=False,
        )
        if shown != whole:
            artist.set_gid(gid := f"name-{len(self.tooltips)}")
            self.tooltips[gid] = whole
        artist.set_transform(self._transform)
        self.figure.add_artist(artist)

    def boxes(self, boxes: Iterable[tuple[Box, str]]) -> None:
        """Rectangles, each with its colour."""
        corners: dict[str, list[Point]] = defaultdict(list)
        for (x, y, w, h), colour in boxes:
            corners[colour] += [(x, y), (x + w, y), (x + w, y + h), (x, y + h), (x, y)]
        for colour, points in corners.items():
            self._shape(Path(points, _BOX * (len(points) // 5)), colour)

    def card(self, box: Box, gid: str, tooltip: str, fill: str, outline: str, pen: float) -> None:
        """A rounded box that has an id in SVG."""
        path = BoxStyle.Round(0, min(4, box.height / 2))(*box, 1)
        self._shape(path, fill, outline, pen, gid=gid)
        self.tooltips[gid] = clean(tooltip)

    def dots(self, centres: Sequence[Point], radius: float, colour: str) -> None:
        if centres:
            self._shape(Path.make_compound_path(*(Path.circle(c, radius) for c in centres)), colour)

    def lines(self, ends: Sequence[tuple[Point, Point]], colour: str, pen: float = 0.75) -> None:
        if ends:
            self._shape(Path(np.reshape(ends, (-1, 2)), _LINE * len(ends)), "none", colour, pen)

    def curves(
        self, ends: Sequence[tuple[Point, Point]], colour: str, pen: float, dashed: bool = False
    ) -> None:
        """Lines that leave and arrive horizontally."""
        points = [
            point
            for (x, y), (u, v) in ends
            for point in ((x, y), ((x + u) / 2, y), ((x + u) / 2, v), (u, v))
        ]
        dashes = (0, (4 / pen, 2.5 / pen)) if dashed else "solid"
        self._shape(Path(points, _CURVE * len(ends)), "none", colour, pen, linestyle=dashes)

    def legend(self, y: float, entries: Sequence[tuple[str, str]]) -> None:
        """A row of (label, colour)."""
        x, room = 0.0, self.width / len(entries) - 24
        for label, colour in entries:
            self.boxes([(Box(x, y - 4.5, 9, 9), colour)])
            self.text(x + 14, y, label, size=SMALL, room=room)
            x += 24 + min(room, style.width_of(abridge(label), SMALL))

    def sample(self, start: Point, **look: Any) -> None:
        """A short piece of a curve, for a key. `look` holds the arguments of a `Line2D`."""
        x, y = start
        line = Line2D([x, x + 11, x + 22], [y] * 3, markevery=[1], **look)
        line.set_transform(self._transform)
        self.figure.add_artist(line)

    def axes(self, box: Box, x_label: str, *, whole_x: bool = False) -> Axes:
        """Axes with a light grid. The heading, or a text above them, names the vertical one."""
        (left, top), (right, bottom) = self._to_figure.transform(
            [(box.x, box.y), (box.x + box.width, box.y + box.height)]
        )
        axes = self.figure.add_axes((left, bottom, right - left, top - bottom), frameon=False)
        axes.set_axisbelow(True)
        axes.grid(True, color=RULE, linewidth=0.6, linestyle="solid")
        axes.tick_params(length=0, labelsize=SMALL, labelcolor=MUTED, labelfontfamily="DejaVu Sans")
        across = max(3, int(box.width // 45))
        axes.xaxis.set_major_locator(MaxNLocator(across, steps=_STEPS, integer=whole_x))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=_STEPS))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(lambda value, _: number(value, ".6g"))
        middle, under = box.x + box.width / 2, box.y + box.height + 25
        self.text(middle, under, x_label, "center", size=SMALL, colour=MUTED, room=box.width)
        return axes

    def _shape(
        self, path: Path, fill: str, outline: str = "none", pen: float = 0, **more: Any
    ) -> None:
        patch = PathPatch(
            path, facecolor=fill, edgecolor=outline, linewidth=pen, snap=False, **more
        )
        patch.set_transform(self._transform)
        self.figure.add_artist(patch)
