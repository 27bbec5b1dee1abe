"""The API keys: those in the settings, and those in the keys file, which may change."""

import logging
import time
from hashlib import sha256
from pathlib import Path

from pydantic import Field, SecretStr, TypeAdapter, ValidationError, field_validator

from pellucid.errors import OptionError
from pellucid.schemas.caller import DEFAULT_TEAM, Caller, Scope
from pellucid.schemas.settings import Settings, variable
from pellucid.structs import Options, explain_invalid
from pellucid.telemetry.logs import log

_SCOPES_BY_SETTING: dict[str, set[Scope]] = {
    "api_keys": {"explain", "manage", "metrics"},
    "explain_keys": {"explain", "metrics"},
    "manage_keys": {"manage", "metrics"},
}
_REREAD_SECONDS = 1


class _Entry(Options):
    name: str = Field(min_length=1, max_length=128)
    team: str = Field(DEFAULT_TEAM, pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")
    key: SecretStr
    scopes: frozenset[Scope] = Field(min_length=1)

    @field_validator("key")
    @classmethod
    def _is_not_blank(cls, key: SecretStr) -> SecretStr:
        if not key.get_secret_value().strip():
            raise ValueError("It is blank")
        return key


_ENTRIES = TypeAdapter(list[_Entry])


class Keys:
    """They are looked up by hash, so that the time it takes says nothing about a key."""

    def __init__(self, settings: Settings) -> None:
        self._fixed: dict[bytes, Caller] = {}
        for setting, scopes in _SCOPES_BY_SETTING.items():
            for number, key in enumerate(getattr(settings, setting), start=1):
                known = self._fixed.get(_digest(key), Caller(f"{variable(setting)}[{number}]"))
                self._fixed[_digest(key)] = known._replace(scopes=known.scopes | scopes)
        self._file, self._due, self._problem = settings.keys_file, 0.0, ""
        self._text: bytes | None = None
        self._callers = self._fixed
        self.required = bool(self._fixed or self._file)
        """True even while the file lists no key."""
        if self._file:
            self._read(self._file)

    def holder(self, key: bytes) -> Caller | None:
        if self._file and time.monotonic() >= self._due:
            self._due = time.monotonic() + _REREAD_SECONDS
            try:
                self._read(self._file)
                self._problem = ""
            except OptionError as error:
                if str(error) != self._problem:
                    log("keys file ignored; the last good one holds", logging.ERROR, why=str(error))
                self._problem = str(error)
        return self._callers.get(sha256(key).digest())

    def _read(self, file: Path) -> None:
        where = f"{variable('keys_file')} ({file})"
        try:
            if (text := file.read_bytes()) == self._text:
                return
            entries = _ENTRIES.validate_json(text)
        except OSError as error:
            raise OptionError(f"Cannot read {where}: {error.strerror}.") from None
        except ValidationError as error:
            raise OptionError(f"{where} is wrong: {explain_invalid(error)}") from None
        callers = dict(self._fixed)
        for entry in entries:
            if other := callers.get(_digest(entry.key)):
                raise OptionError(f"{where} gives {entry.name!r} the same key as {other.name!r}.")
            callers[_digest(entry.key)] = Caller(entry.name, entry.team, entry.scopes)
        self._callers, self._text = callers, text


def _digest(key: SecretStr) -> bytes:
    return sha256(key.get_secret_value().strip().encode()).digest()
