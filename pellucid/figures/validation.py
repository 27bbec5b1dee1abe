"""The validation pack: every analysis's findings first, and then each one's figures."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pellucid.figures import cvt, fairness, faithfulness, importance
from pellucid.figures.contents import Contents, Section
from pellucid.methods.validation import ValidationResult

_MEMBERS: dict[str, tuple[str, Callable[[Any], Contents]]] = {
    "fairness": ("Fairness", fairness.contents),
    "importance": ("Importance", importance.contents),
    "cvt": ("CVT", cvt.contents),
    "faithfulness": ("Faithfulness", faithfulness.contents),
}


def contents(result: ValidationResult) -> Contents:
    """What several analyses remark alike, such as the decision rule, is said once."""
    said = set(result.remarks())
    topics, cautions, sections, methods = {}, [], [], []
    for kind, (title, contents_of) in _MEMBERS.items():
        if member := getattr(result, kind):
            own = contents_of(member)
            lines = [line for line in (*own.findings, *member.remarks()) if line not in said]
            said.update(lines)
            topics[f"{title}: {own.title}"] = lines
            cautions += [f"{title}: {line}" for line in own.cautions]
            sections += [_renamed(section, kind, title) for section in own.sections]
            methods.append(f"{title}: {own.method}")
    return Contents("Validation of the model", [], cautions, sections, " ".join(methods), topics)


def _renamed(section: Section, kind: str, title: str) -> Section:
    plots = [
        replace(plot, name=f"{kind}-{plot.name}", title=f"{title}: {plot.title}")
        for plot in section.plots
    ]
    tables = [replace(table, title=f"{title}: {table.title}") for table in section.tables]
    return Section(f"{title}: {section.title}", plots, tables)
