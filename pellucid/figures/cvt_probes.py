"""What the best paths of CVT mean: their figure and their findings."""

from pellucid.figures.drawing.bars import ROW
from pellucid.figures.drawing.canvas import WIDTH, Box, Canvas, Heading
from pellucid.figures.drawing.style import BLUE, MUTED, SKY, SMALL, WASH
from pellucid.figures.wording import left_out, number, percent, quote, series
from pellucid.methods.cvt.result import CvtPath, CvtResult, Effect, PathNeuron
from pellucid.phrases import count
from pellucid.sheets.cvt import EMPTY_NEURON

_MOST_PATHS, _MOST_STEPS, _LINE, _BARS = 8, 4, 14.0, 170.0
_IDLE = 0.05
"""A feature is idle if holding it moves the output by less than this share of the most."""


def neurons_on(result: CvtResult, path: CvtPath) -> list[PathNeuron]:
    steps = set(zip(path.layers, path.neurons, strict=True))
    found = [neuron for neuron in result.neurons if (neuron.layer, neuron.index) in steps]
    return sorted(found, key=lambda neuron: neuron.layer)


def probe_findings(result: CvtResult) -> list[str]:
    best = result.paths[0]
    if not (best.held and best.feature_held and best.variance):
        return []
    findings = [
        f"On that path, {neuron.name} is made mostly of "
        f"{series([f'{quote(p.name)} ({p.share})' for p in neuron.made_of])}."
        for neuron in neurons_on(result, best)[:_MOST_STEPS]
        if neuron.made_of
    ]
    findings.append(
        f"Holding its neurons at their means {_told(best.held, result)}. Holding "
        f"{quote(best.names[0])} alone {_told(best.feature_held, result)}."
    )
    most = max(path.held.mean_change for path in result.paths if path.held)
    idle = {
        quote(path.names[0]): None
        for path in result.paths
        if (alone := path.feature_held) and path.variance
        if alone.mean_change < _IDLE * most
        and (alone.changed_decisions or 0) <= result.held_rows / 100
    }
    if idle:
        findings.append(
            f"The paths from {series(list(idle), 5)} show correlation more than use: holding "
            "such a feature at its mean changes almost nothing."
        )
    return findings


def _told(effect: Effect, result: CvtResult) -> str:
    if (changed := effect.changed_decisions) is None:
        return f"moves the prediction by {number(effect.mean_change)} on average"
    share = percent(changed / result.held_rows)
    return f"changes {changed:,} of {count(result.held_rows, 'decision')} ({share})"


def draw_probes(result: CvtResult, heading: Heading) -> Canvas:
    paths = [
        (p, p.held, p.feature_held) for p in result.paths[:_MOST_PATHS] if p.held and p.feature_held
    ]
    lines = [neurons_on(result, path)[:_MOST_STEPS] for path, _, _ in paths]
    heights = [_LINE * max(2, 1 + len(own)) + 8 for own in lines]
    note = left_out(len(paths), len(result.paths), "paths", "the best")
    if any(len(path.names) > _MOST_STEPS + 1 for path, _, _ in paths):
        note += f"Only the first {_MOST_STEPS} neurons of a path are named."
    canvas, top, left = Canvas(heading, ROW + sum(heights), note), ROW, WIDTH - _BARS
    counted = paths[0][1].changed_decisions is not None
    canvas.text(20, ROW / 2, "Feature, and what each neuron is made of", size=SMALL, bold=True)
    canvas.text(
        left, ROW / 2, "Decisions changed" if counted else "Mean change", size=SMALL, bold=True
    )
    most = max(_size(effect) for _, *effects in paths for effect in effects) or 1
    for rank, ((path, *effects), own, height) in enumerate(
        zip(paths, lines, heights, strict=True), start=1
    ):
        canvas.boxes([(Box(0, top, WIDTH, height - 2), WASH)])
        canvas.text(15, top + 10, str(rank), "right", size=SMALL, colour=MUTED)
        canvas.text(20, top + 10, path.names[0], bold=True, room=left - 30)
        for place, neuron in enumerate(own, start=1):
            text = f"→ {neuron.name}: {neuron.label or EMPTY_NEURON}"
            canvas.text(20, top + 10 + _LINE * place, text, size=SMALL, room=left - 30)
        for place, (effect, colour, name) in enumerate(
            zip(effects, (BLUE, SKY), ("path", "feature"), strict=True)
        ):
            y, length = top + 10 + _LINE * place, 70 * _size(effect) / most
            canvas.text(left, y, name, size=SMALL, colour=MUTED)
            canvas.boxes([(Box(left + 42, y - 4.5, length, 9), colour)])
            canvas.text(
                left + 46 + length, y, number(_size(effect), "," if counted else ".3g"), size=SMALL
            )
        top += height
    return canvas


def _size(effect: Effect) -> float:
    return effect.mean_change if effect.changed_decisions is None else effect.changed_decisions
