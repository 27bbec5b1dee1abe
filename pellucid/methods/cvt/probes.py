"""What the best paths mean: what their neurons are made of, and what holding them still does."""

from collections.abc import Sequence
from functools import cached_property, partial
from math import prod

import numpy as np

from pellucid.arrays import Floats
from pellucid.methods.analysis import Part
from pellucid.methods.cost import fcp_seconds, forward_seconds
from pellucid.methods.cvt.graph import wires_of
from pellucid.methods.cvt.options import CvtOptions
from pellucid.methods.cvt.result import CvtResult, Effect, Ingredient, PathNeuron
from pellucid.methods.cvt.search import Neuron, Path
from pellucid.methods.passes import compositions, gather, sample, spans, sweep
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.editing import Holder
from pellucid.model.heads import Head
from pellucid.model.layers import Group
from pellucid.model.network import Network, Trace

_HELD_ROWS, _COMPOSED_ROWS, _INGREDIENTS = 10_000, 500, 3
_SECONDS, _LEAST_ROWS = 5, 100
"""A large network is probed on fewer rows, so that each probe takes about this long."""
_HOLDING, _SCORING = 2, 2e-7
"""How much longer than a plain run one with held neurons takes, and seconds to compare a row."""
_PLAIN, _STARTING = 0.5, 0.008
"""The share of those times that a plain network takes, and the seconds that any does."""
_STEADY = 0.8


class Probes:
    """Both work on a seeded sample of the rows."""

    def __init__(self, network: Network, head: Head, rows: Rows, options: CvtOptions) -> None:
        self._network, self._head, self._rows, self._seed = network, head, rows, options.seed
        paths = min(options.top_k, prod(layer.width + 1 for layer in network.layers[:-1]))
        runs = 1 + paths + min(paths, len(network.features))
        each = fcp_seconds(network), runs * (_HOLDING * forward_seconds(network) + _SCORING)
        self._composed, self._held = (
            min(len(rows), most, max(_LEAST_ROWS, int(_SECONDS / seconds)))
            for most, seconds in zip((_COMPOSED_ROWS, _HELD_ROWS), each, strict=True)
        )
        self._costs = [self._composed * each[0], self._held * each[1]]
        share = _PLAIN if network.plain else 1
        self.seconds = (_STARTING + share * sum(self._costs)) * options.probe_paths

    def add_to(self, result: CvtResult, pool: Pool) -> None:
        composing, holding = pool.stages(self._costs)
        paths = [tuple(zip(path.layers, path.neurons, strict=True)) for path in result.paths]
        names = {
            n: name
            for steps, path in zip(paths, result.paths, strict=True)
            for n, name in zip(steps[1:], path.names[1:], strict=True)
        }
        made_of = self._compose(list(names), composing) if names else []
        result.neurons = [
            PathNeuron(layer=layer, index=index, name=name, made_of=parts)
            for ((layer, index), name), parts in zip(names.items(), made_of, strict=True)
        ]
        result.held_rows = len(self._intact["wires"])
        tests = list(dict.fromkeys([*paths, *(path[:1] for path in paths)]))
        effects = dict(
            zip(
                tests,
                sweep(holding, partial(self._hold, Holder(self._network)), tests),
                strict=True,
            )
        )
        for steps, path in zip(paths, result.paths, strict=True):
            path.held, path.feature_held = effects[steps], effects[steps[:1]]

    def _compose(self, neurons: Sequence[Neuron], pool: Pool) -> list[list[Ingredient]]:
        network, values = self._network, self._sample(self._composed)
        layers = sorted({layer for layer, _ in neurons})
        starts = np.cumsum([0, *(network.layers[layer].width for layer in layers)])
        places = [starts[layers.index(layer)] + index for layer, index in neurons]
        columns = [network.columns_of(layer).start + index for layer, index in neurons]

        def add_up(span: slice) -> Part:
            return gather(
                {
                    "sum": np.einsum("rn,krng->kng", fires, [parts, np.abs(parts)]),
                    "sum fired": fires.sum(axis=0),
                }
                for _, trace, every in compositions(network, values, span, layers)
                for fires, parts in [
                    (trace.values[:, columns] != 0, network.sum_groups(every[:, places]))
                ]
            )

        found = gather(sweep(pool, add_up, spans(len(values), fcp_seconds(network))))
        signed, absolute = found["sum"] / found["sum fired"].clip(1)[:, None]
        return [
            [
                self._ingredient(network.groups[g], sizes[g], means[g])
                for g in np.argsort(-sizes, kind="stable")[:_INGREDIENTS]
                if sizes[g]
            ]
            for means, sizes in zip(signed, absolute, strict=True)
        ]

    def _ingredient(self, group: Group, size: float, mean: float) -> Ingredient:
        is_number = len(group.features) == 1 and group.features[0] not in self._network.embedded
        direction = ("+" if mean > 0 else "-") if is_number and abs(mean) > _STEADY * size else None
        return Ingredient(name=group.name, importance=size, composition=mean, direction=direction)

    @cached_property
    def _intact(self) -> Part:
        head = self._head
        return gather(
            {
                "wires": trace.layer(0).copy(),
                "predicted": head.predict(trace).copy(),
                "scores": self._scores(trace).copy(),
                "sum": trace.values.sum(axis=0, dtype=float),
            }
            for _, trace in self._network.stream(self._sample(self._held))
        )

    def _hold(self, holder: Holder, path: Path) -> Effect:
        network, head, intact = self._network, self._head, self._intact
        rows, own = len(intact["wires"]), wires_of(network, path[0][1])
        means, changed, moved = intact["sum"] / rows, 0, 0.0
        held = {(layer, i): means[network.columns_of(layer)][i] for layer, i in path[1:]}
        for chunk in network.chunks(rows):
            wires = intact["wires"][chunk].copy()
            wires[:, own] = means[own]
            trace = holder(wires, held)
            differs = head.predict(trace) != intact["predicted"][chunk]
            changed += int(differs.reshape(len(wires), -1).any(axis=1).sum())
            moved += float(np.abs(self._scores(trace) - intact["scores"][chunk]).max(axis=1).sum())
        return Effect(changed_decisions=changed if head.classes else None, mean_change=moved / rows)

    def _scores(self, trace: Trace) -> Floats:
        """A regression's are in the units of its output."""
        head = self._head
        return (
            head.scores(trace)
            if head.classes
            else head.predict(trace).reshape(len(trace.values), -1)
        )

    def _sample(self, most: int) -> Floats:
        return self._rows.values[sample(len(self._rows), most, self._seed)]
