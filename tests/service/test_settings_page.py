"""docs/settings.md is made from the code. To rewrite it, run this file."""

from pathlib import Path

from pydantic import ByteSize

from pellucid.schemas.settings import Settings, variable

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"
HEAD = """# Settings

Each setting is an environment variable. `--host`, `--port` and `--data-dir` override theirs.
Sizes take units, as in `512MiB`. A request that passes a `PELLUCID_MAX_*` limit is refused with
the variable's name.

| Variable | Default | Meaning |
|---|---|---|
"""


def page():
    lines = []
    for name, field in Settings.model_fields.items():
        default = "" if field.default_factory or field.default in (None, []) else field.default
        shown = default.human_readable() if isinstance(default, ByteSize) else default
        lines.append(f"| `{variable(name)}` | {shown} | {' '.join(field.description.split())} |\n")
    return HEAD + "".join(lines)


def test_the_page_is_in_step_with_the_code():
    assert PAGE.read_text() == page(), f"Run: python {__file__}"


if __name__ == "__main__":
    PAGE.write_text(page())
