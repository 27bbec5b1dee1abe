"""Says what each head predicts and by which rule, from the file and the metadata."""

from dataclasses import replace
from typing import TypeVar

from pellucid.errors import OptionError, invalid_metadata
from pellucid.model.heads import FileLabel, Head, Task
from pellucid.model.metadata import Metadata
from pellucid.phrases import listing, show
from pellucid.reader.endings import Ending
from pellucid.reader.labels import Decision
from pellucid.reader.lowering import Lowered
from pellucid.reader.outputs import Outputs
from pellucid.reader.scores import Scores
from pellucid.structs import Label

Value = TypeVar("Value")


def describe_heads(
    lowered: Lowered, outputs: Outputs, scores: list[Scores], given: Metadata, stored: Metadata
) -> tuple[Head, ...]:
    """Lay the heads side by side, and give each its classes and its rule."""
    _check_keys(given, [ending.name for ending in outputs.heads])
    heads: list[Head] = []
    neurons = numbers = places = range(0)
    for ending, kind in zip(outputs.heads, scores, strict=True):
        neurons = _after(neurons, ending.neurons.sums.width)
        numbers = _after(numbers, ending.output.width)
        head = Head(ending.name, neurons, numbers, scale=kind.scale)
        if decision := outputs.decisions.get(ending):
            places = _after(places, decision.index.width)
            head = replace(head, label=FileLabel(decision.name, places))

        asked = _for_head(given.classes, ending, not heads)
        threshold = _for_head(given.threshold, ending, not heads)
        keys = next((output.keys for output in lowered.outputs if output.name == ending.name), ())
        named = _for_head(stored.classes, ending, not heads) or list(keys)
        task = given.task or (decision and decision.task) or kind.task
        if asked or threshold is not None:
            task = "classification" if task in (None, "regression") else task
        elif not task:
            fits = len(named) == max(len(neurons), 2)
            task = "classification" if fits or _are_bare_scores(ending, lowered) else "regression"
        if task != "regression":
            head = _with_classes(head, task, decision, asked, named)
            head = _with_rule(head, decision, threshold, kind)
        heads.append(head)
    return _with_favourable(heads, given.favourable)


def _after(previous: range, length: int) -> range:
    return range(previous.stop, previous.stop + length)


def _for_head(
    setting: dict[str, Value] | Value | None, ending: Ending, first: bool
) -> Value | None:
    """A setting is keyed by head, or else is the first head's."""
    if isinstance(setting, dict):
        return setting.get(ending.name)
    return setting if first else None


def _are_bare_scores(ending: Ending, lowered: Lowered) -> bool:
    """Several numbers without an activation; scikit-learn's classifiers all return labels."""
    linear = ending.neurons.activation == "Identity" and not lowered.from_sklearn
    return ending.output.width > ending.neurons.sums.width or (linear and ending.output.width > 1)


def _with_classes(
    head: Head, task: Task, decision: Decision | None, asked: list[Label] | None, named: list[Label]
) -> Head:
    if decision and decision.task != task:
        raise invalid_metadata(
            f"The metadata's `task` is {task}, but the file's label {show(decision.name)} "
            f"makes it {decision.task}."
        )
    count = len(head.neurons) if task == "multilabel" else max(len(head.neurons), 2)
    own = decision.classes if decision and task != "multilabel" else tuple(range(count))
    indices = set(own) == set(range(len(own)))
    if not asked and indices and len(set(map(str, named))) == len(named) == len(own):
        return replace(head, task=task, classes=tuple(named[int(index)] for index in own))
    if not asked:
        return replace(head, task=task, classes=own)

    spelled, known = list(map(str, asked)), list(map(str, own))
    if not len(asked) == len(set(spelled)) == len(own):
        raise invalid_metadata(
            f"Output {show(head.name)} needs {len(own)} different `classes`, "
            f"but the metadata gives {asked}."
        )
    classes = [asked[int(index)] for index in own] if indices else asked
    if decision and task != "multilabel" and set(spelled) == set(known) and spelled != known:
        if list(map(str, classes)) != known:
            raise invalid_metadata(
                f"The metadata's `classes` are in the order {listing(asked)}, but the file's label "
                f"{show(decision.name)} gives them to its scores as {listing(own)}."
            )
    elif spelled == known:
        classes = asked
    return replace(head, task=task, classes=tuple(classes))


def _with_rule(head: Head, decision: Decision | None, cut: float | None, scores: Scores) -> Head:
    if decision and head.label:
        label = replace(head.label, gloss=_gloss(head, decision))
        head = replace(head, label=label, lowest_wins=decision.lowest_wins)
    if cut is not None:
        try:
            return head.with_threshold(cut)
        except OptionError as error:
            raise invalid_metadata(str(error)) from None
    if decision or (head.task == "classification" and len(head.neurons) > 1):
        return head
    if scores.middle is None:
        raise invalid_metadata(
            f"Output {show(head.name)} is neither a probability nor a logit, and the file has no "
            "label, so nothing says where one class ends. Give a `threshold` in the metadata."
        )
    return replace(head, threshold=scores.middle)


def _gloss(head: Head, decision: Decision) -> str:
    """The file's rule in a clause, where it is one of those that a clause can hold."""
    if decision.plain:
        extreme = "smallest" if decision.lowest_wins else "largest"
        return f"the class with the {extreme} {head.scale}"
    tests = [f"{'at least' if c.inclusive else 'above'} {c.score:g}" for c in decision.cuts]
    if not tests:
        return ""
    if head.task == "multilabel":
        return f"each label is 1 when its {head.scale} is {tests[0]}"
    first, *others = map(show, head.classes or ())
    score = f"{'the' if len(head.neurons) == 1 else 'its'} {head.scale}"
    bands = [f"{name} when {score} is {test}" for name, test in zip(others, tests, strict=True)]
    return f"{', else '.join(reversed(bands))}, and {first} otherwise"


def _with_favourable(heads: list[Head], given: Label | list[Label] | None) -> tuple[Head, ...]:
    wanted = [] if given is None else given if isinstance(given, list) else [given]
    choices = [head.parts[0].classes or () for head in heads]
    known = [label for classes in choices for label in classes]
    if unknown := [label for label in wanted if not any(_same(label, k) for k in known)]:
        has = f"Its classes are {listing(known)}" if known else "It is a regression"
        raise invalid_metadata(f"The model has no `favourable` class {show(unknown[0])}. {has}.")
    return tuple(
        replace(head, favourable=tuple(c for c in classes if any(_same(c, w) for w in wanted)))
        for head, classes in zip(heads, choices, strict=True)
    )


def _same(first: Label, second: Label) -> bool:
    return first == second or str(first) == str(second)


def _check_keys(metadata: Metadata, names: list[str]) -> None:
    for key, setting in (("classes", metadata.classes), ("threshold", metadata.threshold)):
        if isinstance(setting, dict) and (unknown := set(setting) - set(names)):
            raise invalid_metadata(
                f"The metadata gives `{key}` for {show(min(unknown))}, but the outputs are "
                f"{listing(names)}."
            )
