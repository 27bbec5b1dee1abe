"""The best paths of CVT down a list of layers, for a network too deep to draw in columns."""

from collections.abc import Sequence

from pellucid.figures.drawing.bars import ROW
from pellucid.figures.drawing.canvas import WIDTH, Box, Canvas, Heading
from pellucid.figures.drawing.style import MUTED, ORANGE, RED, SKY, SMALL, WASH
from pellucid.figures.wording import left_out, percent, signed
from pellucid.methods.cvt.result import CvtPath, CvtResult
from pellucid.phrases import count

_MOST_ROWS, _NAMES, _SHARES = 30, 215.0, 62.0


def draw_routes(result: CvtResult, paths: Sequence[CvtPath], heading: Heading) -> Canvas:
    visited = sorted({0, *(layer for path in paths for layer in path.layers)})
    rows: list[int | None] = [*visited]
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS // 2 : 1 - _MOST_ROWS // 2] = [None]
    middles = {layer: ROW * (place + 1.5) for place, layer in enumerate(rows)}
    shown, end = len(rows) - (None in rows), ROW * (len(rows) + 1.5)
    note = left_out(shown + 1, len(result.layers), "layers", "those on these paths")
    canvas = Canvas(heading, end + ROW / 2, note)
    canvas.boxes((Box(0, y - ROW / 2, WIDTH, ROW), WASH) for y in [*middles.values(), end][::2])
    canvas.text(2, ROW / 2, "Layer", size=SMALL, bold=True)
    canvas.text(_NAMES, ROW / 2, "Carries", size=SMALL, bold=True)
    canvas.text(2, end, result.layers[-1].name, size=SMALL, room=_NAMES - 8)
    for layer, y in middles.items():
        if layer is None:
            more = count(len(visited) - shown, "more layer")
            canvas.text(2, y, f"… {more}", size=SMALL, colour=MUTED)
            continue
        share = float(result.layers[layer].neuron_importance.sum())
        canvas.text(2, y, result.layers[layer].name, size=SMALL, room=_NAMES - 8)
        canvas.boxes([(Box(_NAMES, y - 6, (_SHARES - 14) * share, 12), SKY)])
        canvas.text(_NAMES + 2, y, percent(share), size=SMALL)

    pitch = (WIDTH - _NAMES - _SHARES) / max(len(paths), 1)
    for rank, path in enumerate(paths):
        x, colour = _NAMES + _SHARES + pitch * rank + 4, ORANGE if rank else RED
        labels = [path.names[0], *map(str, path.neurons[1:])]
        for place, dependence in enumerate(path.dependences, start=1):
            labels[place] += f"  {signed(dependence)}"
        stops = [(middles[a], b) for a, b in zip(path.layers, labels, strict=True) if a in middles]
        canvas.text(x - 4, ROW / 2, f"Path {rank + 1}", size=SMALL, bold=True)
        canvas.lines([((x, middles[0]), (x, end))], colour, 1.4)
        canvas.dots([(x, y) for y, _ in [*stops, (end, "")]], 3, colour)
        for y, label in stops:
            canvas.text(x + 7, y, label, size=SMALL, room=pitch - 14)
    return canvas
