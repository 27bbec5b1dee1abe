"""Colours and type. The hues are Okabe and Ito's, which colour-blind readers can tell apart."""

from functools import cache, lru_cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties

from pellucid.figures.wording import abridge

INK, MUTED, GREY, RULE, WASH, PAPER = (
    "#1b2430", "#566170", "#aab2bd", "#d8dde4", "#f3f5f8", "#ffffff",
)  # fmt: skip
BLUE, ORANGE, GREEN, PINK, SKY, RED = SERIES = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00",
)  # fmt: skip
POSITIVE, NEGATIVE = BLUE, RED

SIZE, SMALL = 10.5, 9.5
"""Of text, in points."""

_FAMILIES = (
    "DejaVu Sans",
    "Noto Sans CJK JP",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Last Resort High-Efficiency",
)
"""For PNG: the font that matplotlib ships, and then any that has the glyphs which it lacks."""
_BOLD_WIDTH, _FOREIGN_WIDTH = 1.14, 1.15


def font(text: str, size: float, bold: bool) -> FontProperties:
    """Text that needs another font than DejaVu is never bold, as few of those have the weight."""
    return _font(size, bold and all(_advance(character) is not None for character in text))


def width_of(text: str, size: float = SIZE, bold: bool = False) -> float:
    """In points. DejaVu is wide, so text also fits in the font that a browser has instead."""
    ems = sum(_FOREIGN_WIDTH if advance is None else advance for advance in map(_advance, text))
    return ems * size * (_BOLD_WIDTH if bold else 1)


def fit(text: str, room: float, size: float = SIZE, bold: bool = False) -> str:
    """As much of a text as fits in `room` points."""
    length = min(len(text), int(room / size * 4) + 1)
    while length > 1 and (width := width_of(abridge(text, length), size, bold)) > room:
        length = max(1, min(length - 1, int(length * room / width) + 1))
    return abridge(text, length)


def wrap(text: str, room: float, size: float) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and width_of(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


@cache
def _font(size: float, bold: bool) -> FontProperties:
    installed = set(font_manager.get_font_names())
    families = [family for family in _FAMILIES[: 1 if bold else None] if family in installed]
    return FontProperties(family=families, style="normal", weight=700 if bold else 400, size=size)


@lru_cache(maxsize=4096)
def _advance(character: str) -> float | None:
    """In ems; None if DejaVu lacks the character."""
    face = font_manager.get_font(font_manager.findfont(_font(SIZE, False)))
    if not face.get_char_index(ord(character)):
        return None
    face.set_size(100, 72)
    return face.load_char(ord(character)).linearHoriAdvance / 65536 / 100
