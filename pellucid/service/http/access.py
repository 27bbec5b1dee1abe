"""Who may do what."""

import re
from hashlib import sha256
from hmac import compare_digest
from ipaddress import ip_address
from typing import Literal
from wsgiref.types import WSGIEnvironment

from pellucid.errors import OptionError
from pellucid.schemas.errors import ForbiddenError, UnauthorizedError
from pellucid.schemas.settings import Settings, variable

Scope = Literal["explain", "manage"]

HEALTH_PATHS = frozenset(["/v2/health/live", "/v2/health/ready"])
"""Open to all, under any host name."""
PAGE_PREFIXES = ("/openapi", "/docs", "/ui")
"""What is under these needs no key, so it must hold nothing of the users'."""

_SCOPES = "pellucid.scopes"
_BOTH: frozenset[Scope] = frozenset(["explain", "manage"])
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)


class Access:
    def __init__(self, settings: Settings) -> None:
        self._anonymous = settings.allow_anonymous
        explain, manage = settings.explain_keys, settings.manage_keys
        holders: dict[Scope, list[bytes]] = {
            "explain": [key.get_secret_value().encode() for key in settings.api_keys + explain],
            "manage": [key.get_secret_value().encode() for key in settings.api_keys + manage],
        }
        # Hashed, so that a comparison does not even depend on a key's length.
        self._keys = [
            (sha256(key).digest(), frozenset(scope for scope in holders if key in holders[scope]))
            for key in {*holders["explain"], *holders["manage"]}
        ]

    def check_address(self, address: str) -> None:
        """Refuse to listen where strangers could walk in."""
        if not (self._keys or self._anonymous or ip_address(address).is_loopback):
            raise OptionError(
                f"Listening on {address} without keys would let anyone in. Set "
                f"{variable('api_keys')}, or {variable('allow_anonymous')}=true if a gateway "
                "authenticates for you."
            )

    def admit(self, environ: WSGIEnvironment) -> None:
        """Note a request's scopes for `require`, or refuse it."""
        path = environ["PATH_INFO"]
        if path in HEALTH_PATHS:
            return
        if not self._keys:
            self._check_browser(environ)
            environ[_SCOPES] = _BOTH
        elif needs_key(path):
            environ[_SCOPES] = self._scopes(environ.get("HTTP_AUTHORIZATION", ""))

    def _scopes(self, authorization: str) -> frozenset[Scope]:
        scheme, _, key = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise UnauthorizedError("Send an API key, as 'Authorization: Bearer KEY'.")
        given = sha256(key.strip().encode("latin-1")).digest()
        if matches := [scopes for digest, scopes in self._keys if compare_digest(digest, given)]:
            return matches[0]
        raise UnauthorizedError("The API key is not known.")

    def _check_browser(self, environ: WSGIEnvironment) -> None:
        """Keep a web page from driving the service, by DNS rebinding or by a cross-origin form."""
        host = environ.get("HTTP_HOST", "localhost")
        if not (self._anonymous or _LOOPBACK_HOST.fullmatch(host)):
            raise ForbiddenError(
                f"Without keys, the service answers only as localhost. Set {variable('api_keys')}.",
                code="host_not_allowed",
            )
        if environ["REQUEST_METHOD"] in ("GET", "HEAD", "OPTIONS"):
            return
        if site := environ.get("HTTP_SEC_FETCH_SITE"):
            foreign = site not in ("same-origin", "none")
        else:
            foreign = environ.get("HTTP_ORIGIN", f"http://{host}").partition("://")[2] != host
        if foreign:
            raise ForbiddenError(
                "Without keys, a page from another origin may not write.", code="cross_origin"
            )


def needs_key(path: str) -> bool:
    return not (path == "/" or path in HEALTH_PATHS or path.startswith(PAGE_PREFIXES))


def require(environ: WSGIEnvironment, scope: Scope) -> None:
    if scope not in environ.get(_SCOPES, ()):
        raise ForbiddenError(f"This needs a key with the scope '{scope}'.", scope=scope)
