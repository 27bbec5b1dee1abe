"""A report: one HTML file that needs no network, and records what it was made from."""

import os
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from pellucid import __version__
from pellucid.figures.contents import Contents
from pellucid.figures.wording import abridge, clean, left_out
from pellucid.methods.analysis import Result
from pellucid.model.description import Description
from pellucid.sheets import Cell, Sheet, cell_text
from pellucid.structs import Options, to_json

_TEMPLATES = Path(__file__).with_name("templates")
_STYLE = (_TEMPLATES / "report.css").read_text("utf-8")
_LONGEST_TEXT, _MOST_ROWS, _MOST_COLUMNS = 4000, 100, 9
_LONGEST_WORD = 24
_JOINTS = re.compile(r"(?<=[_./=])(?=\D)|(?<=[a-z])(?=[A-Z])")

STYLE_SOURCE = f"'sha256-{b64encode(sha256(_STYLE.encode()).digest()).decode()}'"
"""What a Content-Security-Policy must allow for a report to keep its looks."""
POLICY = f"default-src 'none'; style-src {STYLE_SOURCE}; base-uri 'none'; form-action 'none'"


def _as_text(value: object) -> object:
    return value if isinstance(value, Markup) else clean(abridge(str(value), _LONGEST_TEXT))


def _breakable(cell: Cell) -> Markup:
    """A long name may wrap where its words join, and so need not in the middle of one."""
    text = str(_as_text(cell_text(cell)))
    return Markup("<wbr>").join(_JOINTS.split(text) if len(text) > _LONGEST_WORD else [text])


_ENVIRONMENT = Environment(
    loader=FileSystemLoader(_TEMPLATES),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Source:
    """A model's or a data set's file."""

    name: str
    sha256: str

    @classmethod
    def of(cls, name: str, content: bytes) -> "Source":
        return cls(name, sha256(content).hexdigest())


@dataclass(frozen=True)
class Provenance:
    """What a result was computed from, and when."""

    model: Sequence[Source] = ()
    """The ONNX file first, then any other that was read with it."""
    data: Source | None = None
    others: Mapping[str, Source] = field(default_factory=dict)
    """Such as the other side of a comparison, by what each is."""
    rows: int = 0
    """How many the data has, where the result may cover only the first."""
    description: Description | None = None
    ids: Mapping[str, str] = field(default_factory=dict)
    """What the service calls the job and its inputs, by label."""
    version: str = __version__
    time: datetime = field(default_factory=lambda: datetime.now(UTC))


@dataclass(frozen=True, repr=False)
class Report:
    """A notebook shows it when it is a cell's value."""

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(self.html.encode())

    def _repr_html_(self) -> str:
        frame = '<iframe sandbox title="Report" width="100%" height="720" srcdoc="{}"></iframe>'
        return frame.format(escape(self.html))


def _fitted(table: Sheet) -> Sheet:
    """As much of a table as a page can take."""
    note = left_out(_MOST_ROWS, len(table.rows), "lines", "the first")
    note += left_out(_MOST_COLUMNS, len(table.header), "columns", "the first")
    rows = [row[:_MOST_COLUMNS] for row in table.rows[:_MOST_ROWS]]
    return Sheet(table.title, table.header[:_MOST_COLUMNS], rows, note=note + table.note)


def render(
    contents: Contents, kind: str, inputs: Result, options: Options, provenance: Provenance
) -> Report:
    html = _ENVIRONMENT.get_template("report.html").render(
        contents=contents,
        tables=[_fitted(table) for section in contents.sections for table in section.tables],
        cell_text=_breakable,
        kind=kind,
        inputs=inputs,
        provenance=provenance,
        options={name: to_json(value).decode() for name, value in options.model_dump().items()},
        renamed={name: fed for name, fed in (inputs.columns or {}).items() if name != fed},
        policy=POLICY,
        style=Markup(_STYLE),
        drawn_by=__version__,
    )
    return Report(html)
