"""Says what each head predicts and by which rule, from the file and the metadata."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pellucid.errors import ModelError, OptionError, invalid_metadata
from pellucid.model.circuit import Output
from pellucid.model.heads import FileLabel, Head, Task
from pellucid.model.metadata import Metadata
from pellucid.phrases import listing, show
from pellucid.reader.endings import Ending
from pellucid.reader.labels import LabelMap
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
    if _are_joined_chances(lowered, outputs.heads, scores):
        if isinstance(given.classes, list):
            raise invalid_metadata(
                f"One output joins the probabilities {listing([h.name for h in outputs.heads])}, "
                "which have two classes each. Key the metadata's `classes` by those names."
            )
        stored = Metadata() if isinstance(stored.classes, list) else stored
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
        stated = given.task.get(ending.name) if isinstance(given.task, dict) else given.task
        output = next((one for one in lowered.outputs if one.name == ending.name), None)
        keys = list(output.keys) if output else []
        named = _for_head(stored.classes, ending, not heads) or keys
        if stated == "regression" and not asked:
            _check_regression(head, threshold)
        if asked and not decision:
            _check_places(asked, keys, ending.name)
        task = stated or (decision and decision.task) or kind.task
        if task == "multilabel" and len(neurons) == 1 and not decision:
            task = "classification"
        if asked or threshold is not None:
            task = "classification" if task in (None, "regression") else task
        elif not task:
            fits = len(named) == max(len(neurons), 2)
            bare = _are_bare_scores(ending, lowered) and not (output and _is_table(output))
            task = "classification" if fits or bare else "regression"
        if task != "regression":
            head = _with_classes(head, task, decision, asked, named)
            head = _with_rule(head, decision, threshold, kind)
        heads.append(head)
    return _with_favourable(heads, given)


def _are_joined_chances(lowered: Lowered, heads: list[Ending], scores: list[Scores]) -> bool:
    """Whether a list of classes could name the heads as well as the first head's classes."""
    joined = {one.name for one in lowered.outputs}.isdisjoint(head.name for head in heads)
    lone = all(head.output.width == 1 for head in heads)
    return joined and lone and all(kind.scale == "probability" for kind in scores)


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
    linear &= ending.sums.node.op != "CumSum"  # the last of a survival curve would always win
    return ending.output.width > ending.neurons.sums.width or (linear and ending.output.width > 1)


def _is_table(output: Output) -> bool:
    """Whether a row's numbers have two axes, as those of each member or each month do."""
    return bool(np.count_nonzero(np.ptp(output.own.nonzero(), axis=1)) > 1)


def _check_regression(head: Head, threshold: float | None) -> None:
    if threshold is not None:
        raise invalid_metadata(
            f"The metadata gives output {show(head.name)} a `threshold`, but its `task` is "
            "regression. Leave one of them out."
        )
    if more := len(head.outputs) - len(head.neurons):
        shows = "one score for two classes" if more > 0 else "a part of a softmax over classes"
        raise invalid_metadata(
            f"Output {show(head.name)} shows {shows}, so its `task` is not regression. "
            "Leave that out."
        )


def _check_places(asked: list[Label], own: Sequence[Label], source: str) -> None:
    """A name that the file gives to one score may not be given to another."""
    places = {label.casefold(): k for k, label in enumerate(own) if isinstance(label, str)}
    for k, label in enumerate(map(str, asked)):
        if places.get(label.casefold(), k) != k and [label] != [*map(str, own[k : k + 1])]:
            raise _misordered(asked, own, source)


def _misordered(asked: list[Label], own: Sequence[Label], source: str) -> ModelError:
    return invalid_metadata(
        f"The metadata's `classes` are in the order {listing(asked)}, but the file's output "
        f"{show(source)} names its scores {listing(own)}."
    )


def _with_classes(
    head: Head, task: Task, decision: LabelMap | None, asked: list[Label] | None, named: list[Label]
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
    if spelled == known:
        classes = asked
    elif decision and task != "multilabel":
        _check_places(asked, own, decision.name)
        if set(spelled) == set(known) and list(map(str, classes)) != known:
            raise _misordered(asked, own, decision.name)
    return replace(head, task=task, classes=tuple(classes))


def _with_rule(head: Head, decision: LabelMap | None, cut: float | None, scores: Scores) -> Head:
    if decision and decision.lowest_wins:  # costs are no classes' probabilities, whatever they are
        head = replace(head, scale="score")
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


def _gloss(head: Head, decision: LabelMap) -> str:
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


def _with_favourable(heads: list[Head], given: Metadata) -> tuple[Head, ...]:
    """A class that is not keyed by head is the first's that has it: 1 may be good or bad."""
    choices = [(head.name, one) for head in heads for one in head.parts[0].classes or ()]
    keyed = given.favourable if isinstance(given.favourable, dict) else {"": given.favourable}
    chosen = []
    for name, wanted in keyed.items():
        known = [(head, one) for head, one in choices if name in ("", head)]
        for label in [] if wanted is None else wanted if isinstance(wanted, list) else [wanted]:
            if not (found := [choice for choice in known if _same(choice[1], label)]):
                labels = listing([one for _, one in known])
                has = f"Its classes are {labels}" if known else "It is a regression"
                raise invalid_metadata(f"The model has no `favourable` class {show(label)}. {has}.")
            chosen.append(found[0])
    favoured = [choice for choice in choices if choice in chosen]
    return tuple(
        replace(head, favourable=tuple(one for name, one in favoured if name == head.name))
        for head in heads
    )


def _same(first: Label, second: Label) -> bool:
    return first == second or str(first) == str(second)


def _check_keys(metadata: Metadata, names: list[str]) -> None:
    for key in ("classes", "threshold", "task", "favourable"):
        setting = getattr(metadata, key)
        if isinstance(setting, dict) and (unknown := set(setting) - set(names)):
            raise invalid_metadata(
                f"The metadata gives `{key}` for {show(min(unknown))}, but the outputs are "
                f"{listing(names)}."
            )
