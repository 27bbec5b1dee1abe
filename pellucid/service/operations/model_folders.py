"""Which models a folder holds, and under which names. It may be a Triton model repository."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

_SPECIFIC_VERSIONS = re.compile(r"specific\s*:?\s*\{([^}]*)")
_FILE_NAME = re.compile(r'default_model_filename\s*:\s*"([^"]+)"')
_COMPANION = re.compile(
    r"(?:(?P<of>.+)\.)?(?P<role>preprocessor(?=\.onnx$)|reference(?!\.onnx$))\.\w+(\.gz)?"
)


class ModelFiles(NamedTuple):
    name: str
    file: Path
    companions: dict[str, Path]
    """Its "metadata", "preprocessor" and "reference", so far as it has them."""
    in_repository: bool
    """Then it may be meant for Triton alone."""


def models_in(source: Path) -> Iterator[ModelFiles]:
    """Of several versions, only the one that Triton would serve."""
    for file in files_in(source, "*.onnx"):
        if file != source and _COMPANION.fullmatch(file.name):
            continue
        entry = file.parent if file.parent.suffix == ".onnx" else file  # 1/model.onnx/model.onnx
        folder, home = entry.parent, entry.parent.parent
        versioned = folder.name.isdecimal() and (
            entry.stem == "model" or (home / "config.pbtxt").is_file()
        )
        if versioned and folder != source and source in folder.parents and not _served(home, entry):
            continue
        name = home.name if versioned else folder.name if entry.stem == "model" else entry.stem
        places = dict.fromkeys([home, folder, file.parent] if versioned else [folder, file.parent])
        beside = {
            role: place / other
            for place in places
            for role, other in companions(entry.stem, (f.name for f in place.iterdir())).items()
        }
        yield ModelFiles(plain_name(name), file, beside, versioned)


def companions(stem: str, file_names: Iterable[str]) -> dict[str, str]:
    """By role, the files that go with STEM.onnx.

    They are STEM.json or metadata.json, STEM.preprocessor.onnx and STEM.reference.*. Those of
    model.onnx need no stem. Where there is no model.onnx, preprocessor.onnx is each model's, as
    metadata.json is: to pass it over would feed the model raw columns.
    """
    names = sorted(file_names)
    own = f"{stem}.json" if f"{stem}.json" in names else "metadata.json"
    found = {"metadata": own} if own in names else {}
    if "preprocessor.onnx" in names and "model.onnx" not in names:
        found["preprocessor"] = "preprocessor.onnx"
    for name in names:
        if (match := _COMPANION.fullmatch(name)) and (match["of"] or "model") == stem:
            found[match["role"]] = name
    return found


def files_in(source: Path, pattern: str) -> list[Path]:
    """Hidden files are passed over: a Kubernetes volume keeps a hidden copy of everything."""
    if source.is_file():
        return [source]
    return [
        file
        for file in sorted(source.rglob(pattern))
        if file.is_file() and not any(part[0] == "." for part in file.relative_to(source).parts)
    ]


def plain_name(stem: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "-", stem).strip("._-")[:128] or "unnamed"


def _served(home: Path, entry: Path) -> bool:
    """Whether it is the file that config.pbtxt names, in the highest version that it allows."""
    file = home / "config.pbtxt"
    config = re.sub("#.*", "", file.read_text(errors="replace")) if file.is_file() else ""
    versions = {int(f.name) for f in home.iterdir() if f.is_dir() and f.name.isdecimal()}
    if specific := _SPECIFIC_VERSIONS.search(config):
        versions &= set(map(int, re.findall(r"\d+", specific[1])))
    named = _FILE_NAME.search(config)
    wanted = named[1] if named else "model.onnx"
    return int(entry.parent.name) == max(versions, default=None) and entry.name == wanted
