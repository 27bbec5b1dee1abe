"""Text from users' files, made safe for a terminal."""


def printable(text: str) -> str:
    """On one line, with control characters spelt out so that a terminal does not obey them."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
