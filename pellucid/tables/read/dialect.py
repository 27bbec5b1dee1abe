"""The delimiter of a text table."""

import re
from collections import Counter
from itertools import islice

_LINES = 40
_DELIMITERS = "\t,;|"
"""The first wins a tie."""
_QUOTED = re.compile(r'"(?<![^\r\n\t;,| ]")(?:[^"]++|"")*+"')
_SEPARATING_COMMA = re.compile(r"(?<!\d),|,(?!\d)")


def find_delimiter(head: str) -> str:
    """The one that parts the most lines alike, below any title. Spaces are the last resort."""
    found = re.finditer(r"[^\r\n]+", _QUOTED.sub("q", head))
    lines = list(
        islice((line[0].replace(",\t", ",") for line in found if line[0].strip()), _LINES)
    ) or [""]
    body = lines[len(lines) // 2 :] if len(lines) > 2 else lines

    def fit(delimiter: str) -> tuple[int, ...]:
        [(usual, alike)] = Counter(line.count(delimiter) for line in body).most_common(1)
        if not usual:
            return (0,)
        only_decimal = delimiter == "," and not any(map(_SEPARATING_COMMA.search, body))
        with_header = sum(line.count(delimiter) == usual for line in lines)
        return alike, not only_decimal, with_header, delimiter == "\t", usual

    fits = {delimiter: fit(delimiter) for delimiter in _DELIMITERS}
    best = max(fits, key=fits.__getitem__)
    if fits[best][0]:
        return best
    return " " if fit(" ")[0] == len(body) else ","
