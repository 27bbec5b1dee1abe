"""The delimiter of a text table, as DuckDB's sniffer sees it."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

_LINES = 40
_SEALED = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "threads": 1,
}
_SNIFF = """
    SELECT Delimiter, len(Columns)
    FROM sniff_csv(getvariable('sample'), all_varchar = true, header = false, comment = '', {})
"""
_SEPARATING_COMMA = re.compile(r"(?<!\d),|,(?!\d)")


def sniff_delimiter(head: str) -> str:
    """DuckDB sees only a copy of some lines, and only its choice of delimiter is used.

    Its other guesses can lose data: it skips rows that do not fit, and takes # for a comment.
    """
    # A connection of its own for each call is safe in any thread, and after a fork.
    with TemporaryDirectory() as folder, duckdb.connect(config=dict(_SEALED)) as connection:
        sample = Path(folder, "sample.csv")
        sample.write_text(_sample(head), encoding="utf-8")
        connection.execute(f"SET VARIABLE sample = {duckdb.ConstantExpression(str(sample))}")
        for options in ("quote = '\"', ignore_errors = true", "delim = ' ', skip = 0"):
            try:
                [(delimiter, width)] = connection.execute(_SNIFF.format(options)).fetchall()
            except duckdb.Error:
                continue
            if width > 1:
                return str(delimiter)
    return ","


def _sample(head: str) -> str:
    """Lines from below any title. The sniffer would take 1,5;2,5 for three columns."""
    lines = [line for line in re.split(r"[\r\n]+", head, maxsplit=_LINES)[:_LINES] if line.strip()]
    lines = lines[len(lines) // 2 :]
    text = "\n".join(lines) + "\n"
    if all(";" in line or "\t" in line for line in lines) and not _SEPARATING_COMMA.search(text):
        return text.replace(",", ".")
    return text
