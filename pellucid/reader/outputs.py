"""Sorts a model's outputs into heads, their labels, and what is left out."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pellucid.errors import ModelError
from pellucid.model.program import Step, ancestors
from pellucid.phrases import show
from pellucid.reader.algebra import Algebra
from pellucid.reader.endings import (
    Ending,
    distinct,
    find_path,
    is_mirrored,
    is_summary,
    read_ending,
    split_output,
)
from pellucid.reader.labels import LabelMap, discrete_steps, is_rounded_number, read_decision
from pellucid.reader.lowering import Lowered, with_way_out


class Outputs:
    """The heads in the order of the file's outputs, each with the label that decides for it."""

    def __init__(self, algebra: Algebra, lowered: Lowered) -> None:
        self._algebra, self._lowered = algebra, lowered
        self._discrete = discrete_steps(ancestors(o.step for o in lowered.outputs))
        self.decisions: dict[Ending, LabelMap] = {}
        self.left_out = dict(lowered.left_out)

        paths = dict(self._paths())
        if not paths:
            raise ModelError(
                "The graph has no dense layer (Gemm or MatMul) on the way to its outputs. "
                "Pellucid explains neural networks.",
                code="unsupported_model",
            )
        labels = {name: path for name, path in paths.items() if self._is_label(path)}
        unread: dict[str, ModelError] = {}
        endings = []
        for name, path in paths.items():
            try:
                endings += [] if name in labels else [self._ending(name, path)]
            except ModelError as error:
                unread[name] = error
        roots = {path[0] for path in labels.values()}
        roots |= {ending.path[0] for ending in endings if not is_summary(ending)}
        for ending in [one for one in endings if is_summary(one) and one.path[0] in roots]:
            endings.remove(ending)
            self.left_out[ending.name] = "It is one number from several of another output's scores."
        self.heads = distinct(algebra, self._without_columns(endings, labels))
        shown = {path[0] for path in (*labels.values(), *(head.path for head in self.heads))}
        for ending in endings:
            if ending.output.width == 1 and ending.path[0] not in shown:
                self.left_out[ending.name] = (
                    "It is a hidden neuron of another output. To explain it, name it alone in the "
                    "metadata's `outputs`."
                )
        for name, path in labels.items():
            self._match(name, path)
        for name, failure in unread.items():
            if not any(head.path[0] is paths[name][0] for head in self.heads):
                raise with_way_out(failure, [head.name for head in self.heads])
            self.left_out[name] = str(failure)
        yields = [head for head in self.heads if self._yields(head)]
        self.heads.sort(key=lambda head: (head in yields, list(paths).index(head.name)))

    def _yields(self, head: Ending) -> bool:
        """The first head gives the prediction, which is not in a label's scores or an embedding."""
        later = [decision.index for decision in self.decisions.values()]
        if head.output.width > 1 and head.neurons.activation == "Identity":
            later += [other.path[0] for other in self.heads if other.path[0] is not head.path[0]]
        return head not in self.decisions and head.path[0] in ancestors(later)

    def _paths(self) -> Iterator[tuple[str, list[Step]]]:
        decided = {step for step in self._discrete for step in ancestors(step.inputs)}
        for output in self._lowered.outputs:
            if any(step.op == "Dense" for step in ancestors([output.step])):
                alone = find_path(self._algebra, output.step)[0] not in self._discrete
                whole = output.step in decided or (output.step in self._discrete and alone)
                parts = [output.step] if whole else split_output(self._algebra, output.step)
                for index, part in enumerate(parts):
                    name = f"{output.name}[{index}]" if len(parts) > 1 else output.name
                    yield name, find_path(self._algebra, part)

    def _is_label(self, path: list[Step]) -> bool:
        if path[-1] not in self._discrete:
            return False
        return path[0] in self._discrete or not is_rounded_number(
            self._algebra.program, path[0], path[-1]
        )

    def _ending(self, name: str, path: list[Step]) -> Ending:
        ending = read_ending(self._algebra, name, path)
        if self._lowered.from_sklearn and is_mirrored(ending):
            second = ending.neurons.part(self._algebra.program, [1])
            return replace(ending, neurons=second, mirrored=True)
        return ending

    def _without_columns(
        self, endings: list[Ending], labels: dict[str, list[Step]]
    ) -> list[Ending]:
        """An output for each class's probability is no head: the label's scores hold them all."""
        chosen = {step for path in labels.values() for step in path}
        columns = [e for e in endings if e.output.op == "Select" and e.output.inputs[0] in chosen]
        columns = [e for e in columns if e.output.width == 1 and e.output not in chosen]
        return [ending for ending in endings if len(columns) < 2 or ending not in columns]

    def _match(self, name: str, path: list[Step]) -> None:
        """Give a label to the head that it follows, or else make its own scores a head."""
        for head in self._candidates(name, path):
            if (decision := read_decision(self._algebra.program, name, path, head)) is None:
                continue
            self.heads += [] if head in self.heads else [head]
            first = self.decisions.setdefault(head, decision)
            if first is not decision:
                self._second_label(head, first, decision)
            return
        error = path[-1].node.refuse(
            f"makes the label {show(name)} by a rule that no neuron's composition can explain: it "
            "has to follow one score, or choose one class for each score, and depend on nothing "
            "else."
        )
        raise with_way_out(error, [head.name for head in self.heads])

    def _candidates(self, name: str, path: list[Step]) -> Iterator[Ending]:
        yield from self.heads
        scores = [step for step in path if step not in self._discrete and not step.repeats]
        for step in reversed(scores):
            with suppress(ModelError):
                yield self._ending(name, path[: path.index(step) + 1])
        if scores and scores[-1].width == 1:  # such as one probability of a softmax
            yield self._ending(name, scores[-1:])

    def _second_label(self, head: Ending, first: LabelMap, second: LabelMap) -> None:
        """Two spellings of one rule are one label, and names are better than numbers."""
        rules = {(d.task, d.cuts, d.plain, d.lowest_wins) for d in (first, second)}
        if len(rules) > 1 or not (first.cuts or first.plain):
            self.left_out[second.name] = (
                f"It is a second label for the scores that {show(first.name)} decides on. To "
                "explain it, name it in the metadata's `outputs` and leave the other out."
            )
        elif isinstance(second.classes[0], str) and not isinstance(first.classes[0], str):
            self.decisions[head] = second
