"""Who may ask what: keys, and without one, only this machine's own programs and page."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from hmac import compare_digest
from typing import Literal

from nearkin.errors import SettingError

Level = Literal["public", "lists", "full"]

_PUBLIC = {"/", "/docs", "/openapi.json", "/favicon.ico", "/health/live", "/health/ready"}
_PUBLIC_FOLDERS = ("/page/", "/docs-assets/")
_FOR_LIST_KEY = {
    ("GET", "/v1/info"),
    ("GET", "/v1/items"),
    ("GET", "/v1/recommendations"),
    ("POST", "/v1/recommendations"),
    ("GET", "/v1/predictions"),
    ("GET", "/v1/similar"),
    ("GET", "/v1/bought-together"),
    ("POST", "/v1/explanations"),
}
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:\[\]]+))(?::[0-9]+)?")


class Refusal(Exception):
    """An answer other than 200, with the field of the request that is at fault."""

    def __init__(self, status: int, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.status, self.field = status, field


def needs_full_key() -> Refusal:
    return Refusal(403, "This key can only ask for lists. Use the full key.", "X-API-Key")


@lru_cache(maxsize=16)
def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class Access:
    """`origins` are the sites whose pages may call the service, with a key."""

    api_key: str | None = field(default=None, repr=False)
    list_key: str | None = field(default=None, repr=False)
    origins: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for key in (self.api_key, self.list_key):
            if key is not None and not re.fullmatch("[!-~]+", key):
                raise SettingError("A key is made of ASCII letters, digits and signs, no spaces.")
        if self.api_key is None and (self.list_key or self.origins):
            given = "A list key" if self.list_key else "--allow-origin"
            raise SettingError(f"{given} needs a full key too. Set NEARKIN_API_KEY.")
        if self.api_key is not None and self.api_key == self.list_key:
            raise SettingError("The list key must differ from the full key.")

    def check_address(self, host: str) -> None:
        if self.api_key is None and not is_loopback(host):
            raise SettingError(
                f"Serving on {host!r} would open the data to other machines. Set an API key "
                "in NEARKIN_API_KEY, or leave out --host."
            )

    def admit(self, method: str, path: str, headers: Mapping[bytes, bytes]) -> Level:
        """The caller's level, or a `Refusal` if that is not enough for this request."""
        public = path in _PUBLIC or path.startswith(_PUBLIC_FOLDERS)
        if self.api_key is None:
            _check_local(headers, public)
            return "full"
        if public:
            return "public"
        given = headers.get(b"x-api-key", b"")
        if compare_digest(given, self.api_key.encode()):
            return "full"
        if self.list_key is None or not compare_digest(given, self.list_key.encode()):
            raise Refusal(401, "Send a valid key in the X-API-Key header.", "X-API-Key")
        if (method, path) not in _FOR_LIST_KEY:
            raise needs_full_key()
        return "lists"


def _check_local(headers: Mapping[bytes, bytes], public: bool) -> None:
    """Keep out other sites' pages in a local browser, also under a name rebound to loopback."""
    host = headers.get(b"host", b"").decode("latin-1").lower()
    name = _HOST.fullmatch(host)
    if name is None or not is_loopback(name[1] or name[2]):
        message = "Without an API key, the service answers only as localhost. Set NEARKIN_API_KEY."
        raise Refusal(403, message, "Host")
    origin = headers.get(b"origin")
    foreign = origin is not None and origin.decode("latin-1").lower() != f"http://{host}"
    # Images and scripts are fetched with no Origin. A link to the page itself is harmless.
    if foreign or (not public and headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")):
        raise Refusal(403, "Without an API key, other sites' pages may not call this.", "Origin")
