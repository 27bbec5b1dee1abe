"""The requests and replies of figures, and of what else the web page reads."""

from typing import Literal

from pydantic import Field, model_serializer

from pellucid.model.columns import Mark
from pellucid.schemas.replies import Page
from pellucid.schemas.requests import JobPath, ModelPath
from pellucid.structs import Label, Options, Struct


class NeuronChoice(Options):
    """A hidden or output neuron."""

    layer: str
    """Its layer's name."""
    index: int = Field(ge=0)

    @model_serializer
    def _as_pair(self) -> tuple[str, int]:
        """As `figures.plot` takes it."""
        return self.layer, self.index


class NeuronFigure(Options):
    neuron: NeuronChoice | None = None
    """The subject of the figure "neuron". The figure "network" marks it."""


class JobFigurePath(JobPath):
    figure: str = Field(examples=["importance"])
    """A name from the job's list of figures."""


class FigureQuery(Struct):
    format: Literal["svg", "png"] = "svg"


class FigureSummary(Struct):
    name: str
    title: str
    caption: str


class FigureList(Struct):
    """What a job's report says and shows."""

    findings: list[str]
    topics: dict[str, list[str]]
    """For a result with several parts: those of the findings that stand under a heading."""
    cautions: list[str]
    """What to bear in mind when reading the findings."""
    figures: list[FigureSummary]


class InstancesQuery(ModelPath):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=1_000_000_000)
    """How many rows to skip."""
    aside: list[str] = []  # noqa: RUF012
    """Columns that are no inputs of a model without names, such as a label or an id."""


class BadCell(Struct):
    """A cell that does not fit the model."""

    column: int
    """An index into `columns`."""
    error: str
    """What a job would be refused with."""


class InstancePage(Page):
    """Rows of a data set, as one model takes them."""

    columns: list[str]
    """The model's columns; if it has no names, under those of the data set's header."""
    sources: list[str | None]
    """The data set's column that fed each of them; null for one that the graph never reads."""
    instances: list[list[Label | None]]
    """A bad cell stands as the text that was typed, or as null if there was none."""
    bad_cells: list[list[BadCell]]
    """For each row. A row that has any cannot be explained."""
    marks: list[dict[str, Mark]]
    """For each row, the columns whose value the model does not know or fills in."""
    unused_columns: list[str]
    """The data set's other columns, such as a label."""
    unused: list[list[str]]
    """Their cells in each row, as text."""


class Alive(Struct):
    status: Literal["alive"] = "alive"
