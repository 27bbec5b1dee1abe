"""Finds the output neurons behind each of a model's outputs, and what they stand for."""

from dataclasses import dataclass, replace

from pellucid.errors import ModelError
from pellucid.model.heads import Head
from pellucid.model.metadata import Metadata
from pellucid.model.program import Step, ancestors, dominator
from pellucid.reader.activations import Neurons
from pellucid.reader.algebra import Algebra
from pellucid.reader.feeds import Scores
from pellucid.reader.lowering import Lowered
from pellucid.structs import Label

_PROBABILITIES = {"Sigmoid", "HardSigmoid", "Softmax", "LogSoftmax"}


@dataclass(frozen=True, eq=False)
class Ending:
    """The way from a last dense layer to an output, or to one part of a joined output."""

    name: str
    scores: Scores
    path: list[Step]
    """The steps that all of the output goes through, from the last dense layer on."""
    neurons: Neurons

    @property
    def output(self) -> Step:
        return self.path[-1]


def find_endings(algebra: Algebra, lowered: Lowered) -> tuple[list[Ending], list[Ending]]:
    """The heads, and all endings: some only repeat a head or show a hidden layer."""
    endings = []
    for scores, step in lowered.outputs.items():
        if any(earlier.op == "Dense" for earlier in ancestors([step])):
            parts = _parts(algebra, step)
            for index, path in enumerate(map(_path, parts)):
                name = f"{scores.name}[{index}]" if len(parts) > 1 else scores.name
                neurons = _neurons(algebra, path)
                if scores.from_sklearn and _is_mirrored(path[0]):
                    neurons = _second_alone(algebra, neurons)
                endings.append(Ending(name, scores, path, neurons))
    if not endings:
        raise ModelError(
            "The graph has no dense layer (Gemm or MatMul) on the way to its outputs. "
            "Pellucid explains feed-forward networks of dense layers.",
            code="unsupported_model",
        )
    heads = [ending for ending in endings if not _is_one_column_of_many(ending, endings)]
    labels_last = sorted(heads, key=lambda ending: ending.scores.decided)
    for ending in reversed(labels_last):
        if any(_repeats(algebra, ending, other) for other in heads if other is not ending):
            heads = [head for head in heads if head is not ending]
    return heads, endings


def describe_heads(
    heads: list[Ending], endings: list[Ending], given: Metadata, stored: Metadata
) -> tuple[Head, ...]:
    """Lay the heads side by side, and give each its classes."""
    _check_class_keys(given, [head.name for head in heads])
    described: list[Head] = []
    for index, ending in enumerate(heads):
        width = ending.neurons.sums.width
        related = [other.scores for other in endings if other.path[0] is ending.path[0]]
        known = [_classes_in(stored, ending, index), *(scores.labels for scores in related)]
        labels = next((c for c in known if c and len(c) == max(width, 2)), None)
        if asked := _classes_in(given, ending, index):
            labels = _checked_classes(asked, ending)
        elif given.task == "regression":
            labels = None
        elif given.task or any(s.decided for s in related) or _looks_like_classes(ending):
            labels = labels or tuple(range(max(width, 2)))
        first, start = (described[-1].neurons.stop, described[-1].outputs.stop) if index else (0, 0)
        threshold = 0.0 if ending.neurons.activation in ("Identity", "Tanh") else 0.5
        neurons, outputs = range(first, first + width), range(start, start + ending.output.width)
        head = Head(ending.name, neurons, outputs)
        if labels:
            scale = "score" if threshold == 0 else "probability"
            head = replace(head, task="classification", classes=labels, scale=scale)
            head = replace(head, threshold=threshold if width == 1 else None)
            wanted = given.favourable if isinstance(given.favourable, list) else [given.favourable]
            head = replace(head, favourable=tuple(c for c in labels if c in wanted))
        described.append(head)
    return tuple(described)


def _parts(algebra: Algebra, output: Step) -> list[Step]:
    """An output that joins heads with activations of their own, taken apart."""
    if output.op != "Select" or len(output.inputs) == 1:
        return [output]
    if output.width == 2 * _path(output)[0].width:  # (1 - p, p)
        return [output]
    if not any(algebra.bent(part) or not algebra.linear(part) for part in output.inputs):
        return [output]
    runs = algebra.program.runs(output.cells)
    parts = [algebra.program.select(output.cells[place], output.node) for _, _, place in runs]
    return [output] if any(part in algebra.origins for part in parts) else parts


def _path(output: Step) -> list[Step]:
    path = [output]
    while (earlier := dominator(path[0])) and not any(
        step.op == "Dense" for step in ancestors(path[:1], until=[earlier])[1:]
    ):
        path.insert(0, earlier)
    return path


def _neurons(algebra: Algebra, path: list[Step]) -> Neurons:
    """The sums run on for as long as the path is linear; the rest is their activation."""
    sums = path[0]
    for step in path[1:]:
        if not _is_linear(algebra, step, sums) or step.width > sums.width:
            break
        sums = step
    for step in ancestors(path[-1:], until=[sums])[1:]:
        branches = {algebra.root(s) for s in step.inputs if not _is_summary(s, sums)}
        if step.cellwise and len(branches) > 1:
            raise step.node.refuse(
                "combines two learned branches, as a gate does. FCP and CVT have no rule for that."
            )
    later = (s for s in path[path.index(sums) :] if s.width == sums.width and s.op != "Select")
    return Neurons.between(sums, max(later, key=lambda step: step.order, default=sums))


def _is_mirrored(dense: Step) -> bool:
    return dense.op == "Dense" and dense.width == 2 and not dense.constants[0].sum(axis=1).any()


def _second_alone(algebra: Algebra, both: Neurons) -> Neurons:
    """skl2onnx writes a two-class linear model's one neuron twice, with both signs."""
    sums, values = (algebra.program.select(s.cells[1:], s.node) for s in (both.sums, both.values))
    return Neurons(sums, values, both.activation, both.direction[1:])


def _is_one_column_of_many(ending: Ending, endings: list[Ending]) -> bool:
    """An output for each class's probability; the label's scores hold them all."""
    same = [other for other in endings if other.neurons.values is ending.neurons.values]
    columns = [other for other in same if other.output.width < other.neurons.values.width]
    return ending in columns and 1 < len(columns) < len(same)


def _is_linear(algebra: Algebra, step: Step, start: Step) -> bool:
    waiting, seen = [step], {start}
    while waiting:
        if (step := waiting.pop()) not in seen:
            seen.add(step)
            if algebra.bent(step) or not (linear := algebra.linear(step)):
                return False
            waiting += [operand for operand, _ in linear.terms]
    return True


def _is_summary(step: Step, sums: Step) -> bool:
    """Whether a step comes from a reduction, as the denominator of a spelled-out softmax does."""
    return any(s.op.startswith("Reduce") for s in ancestors([step], until=[sums])[1:])


def _repeats(algebra: Algebra, ending: Ending, other: Ending) -> bool:
    leads_to_other = ending.output in ancestors([other.output])
    if ending.path[0] is not other.path[0]:
        return leads_to_other and algebra.bent(ending.output)
    if ending.scores.decided or leads_to_other:
        return True
    return ending.neurons.sums is other.neurons.sums and other.output not in ending.path


def _looks_like_classes(ending: Ending) -> bool:
    """Probabilities do, and so do several bare scores unless they come from a regressor."""
    neurons = ending.neurons
    if ending.output.width == 2 * neurons.sums.width == 2:
        return True
    regressor = ending.scores.from_sklearn  # its classifiers all return labels
    last = next((s for s in ending.path[::-1] if s.op not in ("Cast", "Rounded", "Select")), None)
    if (last and last.op in _PROBABILITIES) or "Reduce" in neurons.activation:
        return True
    return neurons.sums.width > 1 and neurons.activation == "Identity" and not regressor


def _classes_in(metadata: Metadata, ending: Ending, index: int) -> tuple[Label, ...]:
    if isinstance(metadata.classes, dict):
        return tuple(metadata.classes.get(ending.name, ()))
    return tuple(metadata.classes or ()) if index == 0 else ()


def _checked_classes(labels: tuple[Label, ...], ending: Ending) -> tuple[Label, ...]:
    count = max(ending.neurons.sums.width, 2)
    if len(labels) != count or len(set(map(str, labels))) != count:
        raise ModelError(
            f"Output '{ending.name}' needs {count} different `classes`, "
            f"but the metadata gives {list(labels)}.",
            code="invalid_metadata",
        )
    return labels


def _check_class_keys(metadata: Metadata, names: list[str]) -> None:
    if isinstance(metadata.classes, dict) and (unknown := set(metadata.classes) - set(names)):
        raise ModelError(
            f"The metadata gives `classes` for '{min(unknown)}', but the outputs are {names}.",
            code="invalid_metadata",
        )
