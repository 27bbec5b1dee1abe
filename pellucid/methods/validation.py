"""The validation pack: fairness, importance, CVT and faithfulness, run as one and filed as one."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Annotated, Any, Self, cast

from pydantic import Field, model_validator

from pellucid.methods.analysis import Analysis, Part, Progress, Result, ignore_progress
from pellucid.methods.audit.yardstick import Yardstick, YardstickOptions
from pellucid.methods.cvt import Cvt
from pellucid.methods.cvt.result import CvtResult
from pellucid.methods.fairness import Fairness
from pellucid.methods.fairness.options import FairnessOptions
from pellucid.methods.fairness.result import FairnessResult
from pellucid.methods.faithfulness import Faithfulness
from pellucid.methods.faithfulness.result import FaithfulnessResult
from pellucid.methods.importance import Importance
from pellucid.methods.importance.result import ImportanceResult
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network


class ValidationOptions(YardstickOptions, FairnessOptions):
    """What the analyses share, and the fairness audit's options. The rest keep their defaults."""

    protected: list[str | Annotated[list[str], Field(min_length=2, max_length=8)]] = Field(
        [], max_length=32
    )
    """The protected columns; a list among them is their intersection. With none, fairness is not
    audited, and the report says so."""
    label: str | None = None
    """The column with the true outcomes. With it, errors are compared between the groups, and the
    rankings are tested against the truth."""

    @model_validator(mode="after")
    def _fairness_has_a_subject(self) -> Self:
        given = [name for name in ("cuts", "reference", "weight") if getattr(self, name)]
        if given and not self.protected:
            raise ValueError(f"'{given[0]}' is for the fairness audit, which needs 'protected'")
        return self

    def find_head(self, network: Network) -> Head:
        """Only the fairness audit needs a favourable class."""
        return network.head(self.head, self.threshold)


class ValidationResult(Result):
    """The result of each analysis, as it would be alone."""

    fairness: FairnessResult | None = None
    """Null if no column was named as protected."""
    importance: ImportanceResult
    cvt: CvtResult
    faithfulness: FaithfulnessResult
    options: ValidationOptions

    def remarks(self) -> list[str]:
        unaudited = "Fairness was not audited, because no column was named as 'protected'."
        return [*([] if self.fairness else [unaudited]), *super().remarks()]


class Validation(Analysis[ValidationOptions, ValidationResult]):
    """Four analyses of one model on one data set. Its blocks are theirs, one after another."""

    kind = "validation"
    title = "Validation pack"
    question = "Fairness, importance, CVT and faithfulness, in one report to file."
    options_type = ValidationOptions
    result_type = ValidationResult

    def __init__(
        self, network: Network, rows: Rows, options: ValidationOptions, threads: int = 1
    ) -> None:
        super().__init__(network, rows, options, threads)
        kinds: list[Any] = [Importance, Cvt, Faithfulness]
        self._members: list[Analysis[Any, Any]] = []
        for kind in [Fairness, *kinds] if options.protected else kinds:
            shared = options.model_dump(include=set(kind.options_type.model_fields))
            self._members.append(kind(network, rows, kind.options_type.of(**shared), threads))
        importance, self._cvt, self._faithfulness = cast(list[Any], self._members[-3:])
        self._yardstick: Yardstick = importance.yardstick
        self._faithfulness.yardstick = self._yardstick
        if self._cvt.blocks:
            self._faithfulness.cvt = None

    @property
    def seconds(self) -> float:
        return sum(member.seconds for member in self._members) - self._yardstick.seconds

    @property
    def stored_bytes(self) -> int:
        return sum(member.stored_bytes for member in self._members)

    @property
    def blocks(self) -> int:
        return self._spans[-1].stop

    def compute(self, block: int, progress: Progress) -> Part:
        for member, span in zip(self._members, self._spans, strict=True):
            if block in span:
                member.threads = self.threads
                return member.compute(block - span.start, progress)
        raise IndexError(block)

    def finish(self, parts: Sequence[Part], progress: Progress) -> ValidationResult:
        costs = [member.seconds / (member.blocks + 1) for member in self._members]
        for member in self._members:
            member.threads = self.threads
        if self._cvt.blocks:
            self._faithfulness.edges = self._cvt.edges([parts[block] for block in self._spans[-2]])
        stages = Pool(self.threads, progress).stages(costs)
        results = {
            member.kind: member.finish(parts[span.start : span.stop], stage.progress)
            for member, span, stage in zip(self._members, self._spans, stages, strict=True)
        }
        return ValidationResult(**dict(self.describe_input()), **results, options=self.options)

    @cached_property
    def _spans(self) -> list[range]:
        ends = accumulate((member.blocks for member in self._members), initial=0)
        return [range(*pair) for pair in pairwise(ends)]


def validation(
    network: Network, data: object, *, progress: Progress = ignore_progress, **options: object
) -> ValidationResult:
    """Run the fairness, importance, CVT and faithfulness analyses, for one report.

    The options are those of `ValidationOptions`.

    >>> pack = pellucid.validation(network, iris, protected="species", favourable="setosa")
    >>> "Validation" in pellucid.report(pack).html
    True
    """
    return Validation.of(network, data, **options).run(progress)
