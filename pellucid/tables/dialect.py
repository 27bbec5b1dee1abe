"""The delimiter of a text table, as DuckDB's sniffer sees it."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

_LINES = 40
_DELIMITERS = ",;\t|"
_SEPARATING_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_SNIFF = """
    SELECT Delimiter, len(Columns)
    FROM sniff_csv({path}, all_varchar = true, header = false, comment = '', quote = '"', {options})
"""
# Every line fits; most lines fit; spaces, which DuckDB tries only when it is told to.
_ATTEMPTS = ("skip = 0", "ignore_errors = true", "delim = ' ', skip = 0")


def sniff_delimiter(head: str) -> str:
    """From the start of a file. DuckDB takes long to start, so it is asked only with a choice."""
    lines = _sample(head)
    present = [mark for mark in _DELIMITERS if any(mark in line for line in lines)]
    if len(present) == 1 and all(present[0] in line for line in lines):
        return present[0]
    return _ask_duckdb("\n".join(lines) + "\n") or ","


def _sample(head: str) -> list[str]:
    """Lines from below any title, without the commas that would mislead the sniffer.

    It prefers commas wherever they line up, and would take 1,5;2,5 for three columns.
    """
    lines = [line for line in re.split(r"[\r\n]+", head, maxsplit=_LINES)[:_LINES] if line.strip()]
    lines = lines[len(lines) // 2 :] if len(lines) > 2 else lines
    if all("\t" in line.replace(",\t", ",") for line in lines):
        return [re.sub("[,;]", "", line) for line in lines]
    if all(";" in line for line in lines) and not all(map(_SEPARATING_COMMA.search, lines)):
        return [line.replace(",", "") for line in lines]
    return lines


def _ask_duckdb(text: str) -> str | None:
    """Only the delimiter is used: DuckDB's other guesses skip rows that do not fit.

    It sees a copy of the text, never a user's path, which it would take for a pattern or a URL.
    A connection for each call is safe in any thread, and after a fork.
    """
    import duckdb

    with TemporaryDirectory() as folder:
        sample = Path(folder, "sample.csv")
        sample.write_text(text, encoding="utf-8")
        path = "'{}'".format(str(sample).replace("'", "''"))  # a parameter would import pandas
        with duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "temp_directory": folder,
                "threads": 1,
            }
        ) as connection:
            for options in _ATTEMPTS:
                try:
                    query = _SNIFF.format(path=path, options=options)
                    [(delimiter, width)] = connection.execute(query).fetchall()
                except duckdb.Error:
                    continue
                if width > 1:
                    return str(delimiter)
    return None
