"""Origins, addresses relative to an app, and globs on them."""

import posixpath
import re
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote, unquote_plus, urlsplit

from ..model.profile import AppProfile

_PORTS = {"http": 80, "https": 443}


@lru_cache(maxsize=256)
def origin(url: str) -> str | None:
    """`scheme://host:port`, with the port always there. None for all but http and https."""
    try:
        # A browser reads a backslash as a slash, so "http://a\@b" is on host a.
        parts = urlsplit(url.replace("\\", "/"))
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if parts.scheme not in _PORTS or not host:
        return None
    if not host.isascii():
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}:{_PORTS[parts.scheme] if port is None else port}"


def allowed_origins(profile: AppProfile) -> frozenset[str]:
    urls = (profile.base_url or "", *profile.policy.origins)
    return frozenset(filter(None, map(origin, urls)))


def absolute(base_url: str, address: str) -> str:
    """Resolve a capability's address under `base_url`, keeping the path of `base_url`."""
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:", address):
        return address
    if address.startswith("//"):
        return f"{urlsplit(base_url).scheme}:{address}"
    if not address or address[0] in "?#":
        return base_url + address
    return f"{base_url.rstrip('/')}/{address.lstrip('/')}"


def glob_matches(glob: str, text: str) -> bool:
    """`*` stands for anything, and nothing else is special."""
    return _pieces_match(glob.split("*"), text)


def url_matches(glob: str, url: str, base_url: str) -> bool:
    """Whether the path and query fit, taken from the origin or from `base_url`."""
    pieces = [unquote(piece) for piece in glob.split("*")]
    parts = urlsplit(url)
    queries = {f"?{decode(parts.query)}" if parts.query else "" for decode in _DECODERS}
    fragment = f"#{unquote(parts.fragment)}" if "#" in glob and parts.fragment else ""
    return any(
        _pieces_match(pieces, path + query + fragment)
        for path in _paths(unquote(parts.path) or "/", url, base_url)
        for query in queries
    )


@lru_cache(maxsize=1024)
def route_matches(glob: str, url: str, base_url: str, *, surely: bool = False) -> bool:
    """Like `url_matches`, for policy: no other spelling of a route gets past its rule.

    Servers differ in what they take for the same route, so this ignores case, doubled slashes, dot
    segments, `;` parameters, a trailing slash, and the query and the fragment unless the glob
    speaks of them. They differ over `..%2F` too: either reading is a match, or both if `surely`.
    """
    pieces = [unquote(piece).casefold() for piece in glob.split("*")]
    parts = urlsplit(url)
    queries = {"", *(f"?{decode(parts.query)}".casefold() for decode in _DECODERS if parts.query)}
    fragment = f"#{unquote(parts.fragment)}".casefold() if "#" in glob else ""

    def fits(path: str) -> bool:
        return any(
            _pieces_match(pieces, spelling + query + fragment)
            for route in _paths(path.casefold(), url, base_url.casefold())
            for spelling in (route, route.rstrip("/") + "/")
            for query in queries
        )

    as_sent = unquote(_resolved(re.sub("(?i)%2e", ".", parts.path)))
    return (all if surely else any)(map(fits, {as_sent, _resolved(unquote(parts.path))}))


def _resolved(path: str) -> str:
    return posixpath.normpath("/" + re.sub(r";[^/]*", "", path.replace("\\", "/")).lstrip("/"))


_DECODERS = (unquote, unquote_plus)


def _paths(path: str, url: str, base_url: str) -> list[str]:
    parts = urlsplit(url)
    paths = [path, f"{parts.scheme}://{parts.netloc}{path}"]
    prefix = unquote(urlsplit(base_url).path).rstrip("/")
    if prefix and (path + "/").startswith(prefix + "/"):
        paths.append(path.removeprefix(prefix) or "/")
    return paths


def _pieces_match(pieces: list[str], text: str) -> bool:
    if len(pieces) == 1:
        return text == pieces[0]
    first, *middle, last = pieces
    position, end = len(first), len(text) - len(last)
    if position > end or not text.startswith(first) or not text.endswith(last):
        return False
    for piece in middle:
        position = text.find(piece, position, end)
        if position < 0:
            return False
        position += len(piece)
    return True
