"""Who may do what."""

import re
from hashlib import sha256
from ipaddress import ip_address
from wsgiref.types import WSGIEnvironment

from pellucid.errors import OptionError
from pellucid.schemas.caller import Caller, Scope
from pellucid.schemas.errors import ForbiddenError, UnauthorizedError
from pellucid.schemas.settings import Settings, variable

HEALTH_PATHS = frozenset(["/v2/health/live", "/v2/health/ready"])
"""Open to all, under any host name."""
PAGE_PREFIXES = ("/openapi", "/docs", "/ui")
"""What is under these needs no key, so it must hold nothing of the users'."""

NOBODY = Caller(None)

_BOTH: frozenset[Scope] = frozenset(["explain", "manage"])
_KEY_SETTINGS = {
    "api_keys": _BOTH,
    "explain_keys": _BOTH - {"manage"},
    "manage_keys": _BOTH - {"explain"},
}
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)


class Access:
    def __init__(self, settings: Settings) -> None:
        self._anonymous = settings.allow_anonymous
        # By hash, so that the time of a look-up says nothing about a key.
        self._keys: dict[bytes, Caller] = {}
        for setting, scopes in _KEY_SETTINGS.items():
            for number, key in enumerate(getattr(settings, setting), start=1):
                digest = sha256(key.get_secret_value().encode()).digest()
                known = self._keys.get(digest, Caller(f"{setting}[{number}]"))
                self._keys[digest] = known._replace(scopes=known.scopes | scopes)

    def check_address(self, address: str) -> None:
        """Refuse to listen where strangers could walk in."""
        if not (self._keys or self._anonymous or ip_address(address).is_loopback):
            raise OptionError(
                f"Listening on {address} without keys would let anyone in. Set "
                f"{variable('api_keys')}, or {variable('allow_anonymous')}=true if a gateway "
                "authenticates for you."
            )

    def identify(self, environ: WSGIEnvironment) -> Caller:
        """Who made a request, unless it must be refused."""
        path = environ["PATH_INFO"]
        if path in HEALTH_PATHS:
            return NOBODY
        if not self._keys:
            self._check_browser(environ)
            return Caller(None, scopes=_BOTH)
        return self._holder(environ.get("HTTP_AUTHORIZATION", "")) if needs_key(path) else NOBODY

    def _holder(self, authorization: str) -> Caller:
        scheme, _, key = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise UnauthorizedError("Send an API key, as 'Authorization: Bearer KEY'.")
        if caller := self._keys.get(sha256(key.strip().encode("latin-1")).digest()):
            return caller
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
