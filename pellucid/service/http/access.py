"""Who may do what."""

import re
from ipaddress import ip_address
from wsgiref.types import WSGIEnvironment

from pellucid.errors import OptionError
from pellucid.schemas.caller import Caller, Scope
from pellucid.schemas.errors import ForbiddenError, UnauthorizedError
from pellucid.schemas.settings import Settings, variable
from pellucid.service.http.keys import Keys

HEALTH_PATHS = frozenset(["/v2/health/live", "/v2/health/ready"])
"""Open to all, under any host name."""
PAGE_PREFIXES = ("/openapi", "/docs", "/ui")
"""What is under these needs no key, so it must hold nothing of the users'."""

NOBODY = Caller(None)
USING: frozenset[Scope] = frozenset(["explain", "manage"])
"""Either of these lets a key see what its team has stored."""

_ANYONE = Caller(None, scopes=USING | {"metrics"})
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)


class Access:
    def __init__(self, settings: Settings) -> None:
        self._anonymous = settings.allow_anonymous
        self._keys = Keys(settings)

    def check_address(self, address: str) -> None:
        """Refuse to listen where strangers could walk in."""
        if not (self._keys.required or self._anonymous or ip_address(address).is_loopback):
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
        if not self._keys.required:
            self._check_browser(environ)
            return _ANYONE
        return self._holder(environ.get("HTTP_AUTHORIZATION", "")) if needs_key(path) else NOBODY

    def _holder(self, authorization: str) -> Caller:
        scheme, _, key = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise UnauthorizedError("Send an API key, as 'Authorization: Bearer KEY'.")
        if caller := self._keys.holder(key.strip().encode("latin-1")):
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


def check_scopes(caller: Caller, path: str) -> None:
    """Keep a key that is only for metrics from the routes that ask for no scope of their own."""
    if caller.scopes and not caller.scopes & USING and path not in ("/metrics", "/me"):
        raise ForbiddenError("This needs a key with the scope 'explain' or 'manage'.")


def needs_key(path: str) -> bool:
    return not (path == "/" or path in HEALTH_PATHS or path.startswith(PAGE_PREFIXES))
