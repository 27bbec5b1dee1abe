"""Pruning as a job: a block for each way to choose neurons."""

from collections.abc import Sequence
from math import ceil, log2
from typing import get_args

import numpy as np
import pyarrow as pa

from pellucid.arrays import Array, Indices
from pellucid.errors import ModelError, OptionError
from pellucid.methods.analysis import Part, Progress, ignore_progress
from pellucid.methods.audit.labels import true_values
from pellucid.methods.cost import forward_seconds
from pellucid.methods.pool import Pool
from pellucid.methods.repair import choosers, refit
from pellucid.methods.repair.base import Repair, closeness, share, tried_in
from pellucid.methods.repair.channels import Channels
from pellucid.methods.repair.holdout import key
from pellucid.methods.repair.options import PruneOptions
from pellucid.methods.repair.result import (
    Chooser,
    ClassAgreement,
    OutputAgreement,
    Pruned,
    PruneResult,
    Size,
)
from pellucid.methods.repair.scores import Smooth
from pellucid.methods.repair.trunk import Run, Trunk
from pellucid.methods.repair.tuning import step_seconds
from pellucid.methods.repair.verdicts import choose_pruned
from pellucid.model.columns import Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network

_CHOOSERS: tuple[Chooser, ...] = get_args(Chooser)
_PRECISION = 0.03
"""The search for a size ends when it is known to within this share."""


class Prune(Repair[PruneOptions, PruneResult]):
    """Makes the hidden layers narrower."""

    kind = "prune"
    title = "Prune"
    question = "How few hidden neurons give the same decisions?"
    options_type = PruneOptions
    result_type = PruneResult

    def __init__(
        self, network: Network, rows: Rows, options: PruneOptions, threads: int = 1
    ) -> None:
        super().__init__(network, rows, options, threads)
        channels = self._channels = Channels(self.trunk)
        if channels.least == channels.neurons:
            tied = "its hidden layers are as narrow as can be, or tied to its inputs or outputs"
            why = tied if channels.neurons else "it has no hidden layer"
            raise ModelError(f"The model cannot be pruned: {why}.", code="unsupported_model")
        if options.keep and self._kept < channels.least:
            least = ceil(1e4 * channels.least / channels.neurons) / 1e4
            raise OptionError(
                f"'keep': This model needs at least {channels.least:,} of its "
                f"{channels.neurons:,} hidden neurons, a share of {least:g}."
            )
        if options.label is not None:
            rows.scanned("labels", self._check_labels)

    @property
    def blocks(self) -> int:
        return len(_CHOOSERS)

    @property
    def seconds(self) -> float:
        return self.blocks * sum(self._costs) + self.comparing_seconds

    @property
    def cheaper(self) -> str:
        return "Give 'keep' in place of 'agreement', fewer 'steps' or a sample of the rows."

    def facts(self, rows: Rows) -> dict[str, Array]:
        label = self.options.label
        return {} if label is None else {"truth": true_values(rows, label, self.head.parts[0])}

    def attempt(self, block: int, progress: Progress) -> tuple[bytes, list[Pruned]]:
        chooser, channels, wanted = _CHOOSERS[block], self._channels, self.options.wanted
        choosing, *trying = Pool(self.threads, progress).stages(self._costs)
        run = Run(self.trunk, self.sample)
        if chooser == "cvt":
            cvt = choosers.cvt_of(self.network, self.sample, self.rows.unknown)
            orders = choosers.by_cvt(cvt, channels, choosing.progress)
        else:
            orders = choosers.greedily(run, channels, choosing.progress)

        too_few, enough, tried = channels.least - 1, channels.neurons, list[Pruned]()
        for pool in trying:
            neurons = self._kept if wanted is None else (too_few + enough) // 2
            file, candidate = self._try(run, chooser, orders, neurons, pool)
            holds = wanted is None or candidate.agreement >= wanted
            if holds or enough == channels.neurons:
                best = file, candidate
            tried.append(candidate)
            too_few, enough = (too_few, candidate.neurons) if holds else (neurons, enough)
            if enough - too_few <= max(1, _PRECISION * enough):
                break
        return best[0], [best[1], *(one for one in tried if one is not best[1])]

    def finish(self, parts: Sequence[Part], progress: Progress) -> PruneResult:
        tried = [tried_in(part, Pruned) for part in parts]
        original, candidates = self._size(self.network, self.split[1]), [own[0] for own in tried]
        return self.conclude(
            parts,
            progress,
            *choose_pruned(original, candidates, self.options),
            layers=[layer.name for layer in self.network.layers[1:-1]],
            original=original,
            candidates=candidates,
            tried=[one for own in tried for one in sorted(own, key=lambda one: one.neurons)],
        )

    def _try(
        self, run: Run, chooser: Chooser, orders: list[Indices], neurons: int, pool: Pool
    ) -> tuple[bytes, Pruned]:
        options, (fitting, measuring) = self.options, pool.split(0.9)
        sizes = self._channels.sizes(neurons)
        dropped = np.concatenate([order[size:] for order, size in zip(orders, sizes, strict=True)])
        trunk, start = refit.least_squares(run, self._channels.cells(dropped))
        trace = self.network.run(self.sample)
        outputs = [Smooth(part, trace) for part in self.parts]
        constants = refit.distil(
            run, trunk, start, outputs, options.steps, options.seed, fitting.progress
        )
        file, network = self.written(trunk, constants)
        recode, before = self.recoder(network), self.split[1]
        after = self.over_held_out(lambda _, x: self.predicted(network.run(recode(x))), measuring)
        agreements = [self._agreement(p, after[key(p)], before[key(p)]) for p in self.parts]
        return file, Pruned(
            **dict(self._size(network, after)),
            chooser=chooser,
            agreement=min(one.value for one in agreements),
            outputs=agreements,
        )

    def _check_labels(self) -> list[pa.Array]:
        """A scan with nothing to keep but that it passed."""
        return [pa.array([len(self.facts(part)["truth"]) for part in self.rows.parts()])]

    def _size(self, network: Network, predicted: Part) -> Size:
        head, truth = self.head.parts[0], self.split[1].get("truth")
        accuracy = None if truth is None else closeness(head, predicted[key(head)], truth)
        widths = [layer.width for layer in network.layers[1:-1]]
        work = sum(step.constants[0].size for step in Trunk(network).dense)
        return Size(widths=widths, multiply_adds=work, accuracy=accuracy)

    def _agreement(self, head: Head, after: Array, before: Array) -> OutputAgreement:
        if head.classes is None:
            return OutputAgreement(
                name=head.name, measure="R²", value=closeness(head, after, before)
            )
        same, confidence = after == before, self.options.confidence
        classes = [
            ClassAgreement(label=label, rows=len(own), agreement=share(own, confidence))
            for index, label in enumerate(head.classes)
            if len(own := same[before == index])
        ]
        return OutputAgreement(
            name=head.name,
            measure="share of decisions",
            **dict(share(same, confidence)),
            changed_decisions=int((~same).sum()),
            classes=classes,
        )

    @property
    def _kept(self) -> int:
        return int((self.options.keep or 0) * self._channels.neurons + 1e-9)

    @property
    def _costs(self) -> list[float]:
        """Seconds to choose, and for each size that may be tried."""
        network, channels = self.network, self._channels
        choosing = choosers.cvt_of(network, self.rows[: choosers.CVT_ROWS], ()).seconds
        choosing += 3e-9 * sum(len(bundle.channels) ** 3 for bundle in channels.bundles)
        one = self.options.steps * step_seconds(self.trunk, refit.BATCH)
        one += 0.1 + (len(self.rows) + 8 * refit.BATCH) * forward_seconds(network)
        sizes = 1 if self.options.keep else ceil(log2(channels.neurons - channels.least + 1))
        return [choosing, *[one] * sizes]


def prune(
    network: Network, data: object, *, progress: Progress = ignore_progress, **options: object
) -> PruneResult:
    """Keep a share of the hidden neurons, or as few as hold an agreement with the original.

    The options are those of `PruneOptions`.

    >>> pellucid.prune(network, iris, keep=0.5).save("smaller.onnx")
    >>> [layer.width for layer in pellucid.load("smaller.onnx").layers]
    [4, 3, 3, 3]
    """
    return Prune.of(network, data, **options).run(progress)
