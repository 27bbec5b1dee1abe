"""What there is to show of a result. Nothing is drawn until it is asked for."""

import io
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Literal

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from pellucid.errors import OptionError
from pellucid.figures.drawing.canvas import Canvas, Heading
from pellucid.figures.drawing.svg import to_svg
from pellucid.sheets import Sheet

Format = Literal["svg", "png"]

MOST_ROWS = 10
"""How many rows a report shows."""
_DPI = 144


@dataclass(frozen=True)
class Plot:
    """One figure. A notebook shows it when it is a cell's value."""

    name: str
    """Made of letters, digits and dashes, and never of users' text."""
    title: str
    caption: str
    draw: Callable[[Heading], Canvas] = field(repr=False)

    def figure(self) -> Figure:
        """A new matplotlib figure, which pyplot does not know of."""
        return self._canvas().figure

    def svg(self) -> str:
        return to_svg(self._canvas(), self.name)

    def png(self) -> bytes:
        figure = self.figure()
        figure.set_dpi(_DPI)
        FigureCanvasAgg(figure).print_png(sink := io.BytesIO())  # type: ignore[no-untyped-call]
        return sink.getvalue()

    def to_bytes(self, format_: Format) -> bytes:
        return self.svg().encode() if format_ == "svg" else self.png()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file whose name ends in .svg or .png."""
        ending = Path(path).suffix.lower()
        if ending not in (".svg", ".png"):
            raise OptionError(f"The name '{path}' shows no format. End it in .svg or .png.")
        Path(path).write_bytes(self.to_bytes("svg" if ending == ".svg" else "png"))

    def _repr_svg_(self) -> str:
        return self.svg()

    def _canvas(self) -> Canvas:
        return self.draw(Heading(self.title, self.caption))


@dataclass(frozen=True)
class Section:
    title: str
    plots: Sequence[Plot]
    tables: Sequence[Sheet] = ()


@dataclass(frozen=True)
class Contents:
    """A report, but for the record of where its result came from."""

    title: str
    findings: Sequence[str]
    """A few plain sentences."""
    cautions: Sequence[str]
    """What to bear in mind when reading them."""
    sections: Sequence[Section]
    method: str
    topics: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Further findings, under headings."""

    @property
    def all_findings(self) -> list[str]:
        return [*self.findings, *chain.from_iterable(self.topics.values())]

    @property
    def plots(self) -> dict[str, Plot]:
        return {plot.name: plot for section in self.sections for plot in section.plots}


def row_section(index: int, title: str, plots: Sequence[Plot], table: Sheet) -> Section:
    """A report's section on one of several rows. Only the first row's figures keep their names."""
    named = [replace(plot, name=f"{plot.name}-{index + 1}") if index else plot for plot in plots]
    return Section(title, named, [table])
