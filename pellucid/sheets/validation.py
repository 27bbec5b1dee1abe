"""The tables of the validation pack: those of its analyses, as "cvt-paths" and the like."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pellucid.methods.validation import ValidationResult
from pellucid.sheets import Sheet, Sheets, cvt, fairness, faithfulness, importance

_MEMBERS: dict[str, Sheets[Any]] = {
    "fairness": fairness.SHEETS,
    "importance": importance.SHEETS,
    "cvt": cvt.SHEETS,
    "faithfulness": faithfulness.SHEETS,
}


def _of_member(kind: str, make: Callable[[Any], Sheet], result: ValidationResult) -> Sheet:
    member = getattr(result, kind)
    return make(member) if member else Sheet("", [], [])


SHEETS: Sheets[ValidationResult] = {
    name if name == kind else f"{kind}-{name}": partial(_of_member, kind, make)
    for kind, sheets in _MEMBERS.items()
    for name, make in sheets.items()
}
