"""Finding a column by a name that may be spelt a little differently."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence

from pellucid.errors import DataError
from pellucid.phrases import listing, show


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def as_identifier(name: str) -> str:
    """Exporters turn "monthly spend" into "monthly_spend", and "2nd" into "_2nd"."""
    return re.sub(r"[\W_]+", "_", folded(name)).strip("_") or name


# From strict to loose. `str` leaves a name as it is.
_SPELLINGS: tuple[Callable[[str], str], ...] = (str, folded, as_identifier)


def match_names(wanted: Sequence[str], given: Sequence[str]) -> dict[int, int]:
    """For each wanted name that is among the given ones, both positions.

    The closest spelling wins, and a given name serves once. A tie is an error.
    """
    if wanted == given and len(set(given)) == len(given):
        return {place: place for place in range(len(given))}
    found: dict[int, int] = {}
    for spell in _SPELLINGS:
        if len(found) in (len(wanted), len(given)):
            break
        offers = _by_spelling(given, spell, taken=set(found.values()))
        for spelling, askers in _by_spelling(wanted, spell, taken=set(found)).items():
            places = offers.get(spelling, [])
            if len(places) > 1:
                name, twins = wanted[askers[0]], [given[place] for place in places]
                raise DataError(
                    f"The data has more than one column for {show(name)}: {listing(twins)}. "
                    "Rename or remove all but one.",
                    column=name,
                )
            if len(places) == len(askers) == 1:
                found[askers[0]] = places[0]
    return found


def absent_columns(absent: Sequence[str], given: Sequence[str], holder: str = "The data") -> str:
    noun = "column" if len(absent) == 1 else "columns"
    return (
        f"{holder} lacks the model's {noun} {listing(absent)}. It has {listing(given) or 'none'}."
    )


def _by_spelling(
    names: Sequence[str], spell: Callable[[str], str], taken: set[int]
) -> dict[str, list[int]]:
    places = defaultdict(list)
    for place, name in enumerate(names):
        if place not in taken:
            places[spell(name)].append(place)
    return places
