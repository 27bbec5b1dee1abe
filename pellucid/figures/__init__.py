"""Figures and reports. Each figure is drawn once, here, for the service, commands and notebooks."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pellucid.errors import OptionError
from pellucid.figures import (
    batch,
    compare,
    cvt,
    fairness,
    faithfulness,
    fcp,
    importance,
    repair,
    shapley,
    validation,
    why,
)
from pellucid.figures.contents import Contents, Format, Plot
from pellucid.figures.document import Provenance, Report, Source, render
from pellucid.figures.fcp_row import Row
from pellucid.methods.analysis import Result, describe_input
from pellucid.methods.audit.yardstick import with_reference
from pellucid.methods.batch import BatchResult
from pellucid.methods.compare import CompareResult
from pellucid.methods.cvt.result import CvtResult
from pellucid.methods.fairness.result import FairnessResult
from pellucid.methods.faithfulness.result import FaithfulnessResult
from pellucid.methods.fcp import FcpResult
from pellucid.methods.importance.result import ImportanceResult
from pellucid.methods.repair import MitigateResult, PruneResult
from pellucid.methods.shapley import ShapleyResult
from pellucid.methods.validation import ValidationResult
from pellucid.phrases import show

__all__ = [
    "Format",
    "Plot",
    "Provenance",
    "Report",
    "Source",
    "contents_of",
    "plot",
    "plots",
    "report",
    "report_with",
]

AnyResult = Result | FcpResult | ShapleyResult

_KINDS: dict[type, tuple[str, Callable[[Any], Contents]]] = {
    ShapleyResult: ("Shapley", why.shapley_contents),
    CompareResult: ("Comparison", compare.contents),
    BatchResult: ("Batch", batch.contents),
    FcpResult: ("FCP", why.contents),
    CvtResult: ("CVT", cvt.contents),
    ImportanceResult: ("Importance", importance.contents),
    FairnessResult: ("Fairness", fairness.contents),
    FaithfulnessResult: ("Faithfulness", faithfulness.contents),
    ValidationResult: ("Validation", validation.contents),
    MitigateResult: ("Mitigation", repair.mitigation),
    PruneResult: ("Pruning", repair.pruning),
}


def plots(result: AnyResult) -> dict[str, Plot]:
    """Every figure of a result, by name."""
    return contents_of(result).plots


def plot(
    result: AnyResult,
    name: str | None = None,
    *,
    row: int = 0,
    neuron: tuple[str, int] | None = None,
) -> Plot:
    """One figure of a result; by default, the first.

    For FCP and Shapley values, `row` is an index into the result. For FCP, `neuron` is a layer's
    name and an index in it: it is marked in the figure "network", and is the subject of "neuron".
    """
    if neuron and not isinstance(result, FcpResult):
        raise OptionError("Only the figures of FCP have a 'neuron'.")
    if not isinstance(result, FcpResult | ShapleyResult):
        if row:
            raise OptionError("Only the figures of FCP and of Shapley values have a 'row'.")
        choices = list(plots(result).values())
    elif not 0 <= row < len(result.rows):
        raise OptionError(f"'row': The result's rows are numbered 0 to {len(result.rows) - 1}.")
    elif isinstance(result, ShapleyResult):
        choices = shapley.row_plots(result, row)
    elif name == "neuron" and not neuron:
        raise OptionError("The figure 'neuron' needs a 'neuron': a layer and an index.")
    else:
        choices = fcp.row_plots(Row(result, row), neuron)
    names = [choice.name for choice in choices]
    if (name := name or ("neuron" if neuron else names[0])) not in names:
        raise OptionError(f"There is no figure {show(name)}. Choose from {names}.")
    return choices[names.index(name)]


def report(
    result: AnyResult,
    *,
    model: str | os.PathLike[str] | None = None,
    data: str | os.PathLike[str] | None = None,
    reference: object = None,
) -> Report:
    """A result as one HTML file. It records the hashes of the `model` and `data` files given.

    A report on FCP leads with Shapley values, against `reference` rows or else the network's.
    """
    from pellucid.reader import read_files
    from pellucid.tables.read import sha256_of

    if reference is not None:
        if not isinstance(result, FcpResult):
            raise OptionError("Only a report on FCP takes a 'reference'.")
        result = replace(result, network=with_reference(result.network, reference))
    provenance = Provenance()
    if model is not None:
        content, sidecars = read_files(path := Path(model))
        files = {path.name: content, **sidecars}
        provenance = replace(provenance, model=[Source.of(*file) for file in files.items()])
    if data is not None:
        provenance = replace(provenance, data=Source(Path(data).name, sha256_of(Path(data))))
    return report_with(result, provenance)


def report_with(result: AnyResult, provenance: Provenance) -> Report:
    """`report`, for a caller that knows where the result came from."""
    contents, kind = contents_of(result), _KINDS[type(result)][0]
    return render(contents, kind, _described(result), result.options, provenance)  # type: ignore[union-attr]


def contents_of(result: AnyResult) -> Contents:
    if type(result) not in _KINDS:
        raise TypeError(f"A {type(result).__name__} is not a result of one of Pellucid's methods.")
    contents = _KINDS[type(result)][1](result)
    return replace(contents, findings=[*contents.findings, *_described(result).remarks()])


def _described(result: AnyResult) -> Result:
    if isinstance(result, Result):
        return result
    return describe_input(result.network, result.head, result.rows)
