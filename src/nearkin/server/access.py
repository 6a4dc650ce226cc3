"""Who may ask what: keys and users' tokens, or without a key, only this machine's programs."""

import hmac
import ipaddress
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from nearkin.errors import SettingError
from nearkin.server.responses import Refusal

Level = Literal["public", "lists", "full"]

KEY_HEADER, TOKEN_HEADER = "X-API-Key", "X-User-Token"

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:\[\]]+))(?::[0-9]+)?")
_ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*)://([a-z0-9._-]+|\[[0-9a-f:.]+\])(?::([0-9]+))?/?")
_DEFAULT_PORTS = {("http", "80"), ("https", "443")}
_TOKEN = re.compile(r"([0-9]{1,12})\.[0-9a-f]{64}")


def needs_full_key(what: str = "this") -> Refusal:
    return Refusal(403, f"The list key does not allow {what}. Use the full key.", KEY_HEADER)


@lru_cache(maxsize=16)
def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def origins_of(texts: Iterable[str]) -> tuple[str, ...]:
    """Sites, parted by commas or spaces, each as a browser spells it in `Origin`."""
    return tuple(map(_origin, " ".join(texts).replace(",", " ").lower().split()))


def _origin(site: str) -> str:
    if site == "*":
        return site
    if (found := _ORIGIN.fullmatch(site)) is None:
        raise SettingError(
            f"{site!r} is not an origin. Give a scheme and a host, with no path, such as "
            "https://shop.example."
        )
    scheme, host, port = found.groups()
    implied = port is None or (scheme, port) in _DEFAULT_PORTS
    return f"{scheme}://{host}" if implied else f"{scheme}://{host}:{port}"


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
        if self.api_key is None and not _is_loopback(host):
            raise SettingError(
                f"Serving on {host!r} would open the data to other machines. Set an API key "
                "in NEARKIN_API_KEY, or leave out --host."
            )

    def admit(self, needed: Level, headers: Mapping[bytes, bytes]) -> Level:
        """The caller's level, or a `Refusal` if it is below the one needed."""
        if self.api_key is None:
            _check_local(headers, needed == "public")
            return "full"
        if needed == "public":
            return "public"
        given = headers.get(b"x-api-key", b"")
        if hmac.compare_digest(given, self.api_key.encode()):
            return "full"
        if self.list_key is None or not hmac.compare_digest(given, self.list_key.encode()):
            raise Refusal(401, f"Send a valid key in the {KEY_HEADER} header.", KEY_HEADER)
        if needed == "full":
            raise needs_full_key()
        return "lists"

    def token(self, user: str, expires: int) -> str:
        """What lets the list key ask about this user, until that Unix time."""
        key, message = (self.api_key or "").encode(), f"{expires}.{user}".encode()
        return f"{expires}.{hmac.digest(key, message, 'sha256').hex()}"

    def check_token(self, user: str, token: str | None) -> None:
        found = _TOKEN.fullmatch(token or "")
        if found is None or not hmac.compare_digest(found[0], self.token(user, int(found[1]))):
            message = (
                f"With the list key, a user needs their own token in the {TOKEN_HEADER} header. "
                "The shop's server gets it from POST /v1/tokens, or signs it."
            )
            raise Refusal(403, message, TOKEN_HEADER)
        if int(found[1]) < time.time():
            raise Refusal(403, "The user's token has expired. Get a new one.", TOKEN_HEADER)


def _check_local(headers: Mapping[bytes, bytes], public: bool) -> None:
    """Keep out other sites' pages in a local browser, also under a name rebound to loopback."""
    host = headers.get(b"host", b"").decode("latin-1").lower()
    name = _HOST.fullmatch(host)
    if name is None or not _is_loopback(name[1] or name[2]):
        message = "Without an API key, the service answers only as localhost. Set NEARKIN_API_KEY."
        raise Refusal(403, message, "Host")
    origin = headers.get(b"origin")
    own = f"http://{host}", f"https://{host}"
    foreign = origin is not None and origin.decode("latin-1").lower() not in own
    # Images and scripts are fetched with no Origin. A link to the page itself is harmless.
    if foreign or (not public and headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")):
        raise Refusal(403, "Without an API key, other sites' pages may not call this.", "Origin")
