"""What a profile says about reaching its app, with the secrets filled in."""

import ssl
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self
from urllib.parse import SplitResult, unquote, urlsplit

from ....capabilities.model.profile import AppProfile, BrowserOptions, Credentials
from ....capabilities.policy.urls import allowed_origins, origin, url_matches
from ....capabilities.runs.result import Fault
from ....capabilities.secrets import Secrets
from ....capabilities.values.templates import render
from .certificate import load_client_certificate
from .challenges import HttpLogin


@dataclass(frozen=True, slots=True)
class NetworkConfig:
    """A session's allowed origins, proxy, credentials and browser options."""

    base_url: str
    origins: frozenset[str]
    options: BrowserOptions = field(repr=False)
    proxy: SplitResult | None = field(repr=False)
    http_auth: HttpLogin | None = field(repr=False)
    proxy_auth: tuple[str, str] | None = field(repr=False)
    key_password: str = field(default="", repr=False)

    @classmethod
    def of(cls, profile: AppProfile, secrets: Secrets) -> Self:
        def secret(name: str) -> str:
            return secrets.get(name.removeprefix("secrets."))

        def filled(credentials: Credentials | None) -> tuple[str, str] | None:
            if credentials is None:
                return None
            return render(credentials.username, secret), render(credentials.password, secret)

        options = profile.browser
        proxy = _proxy(options.proxy) if options.proxy else None
        http_auth, proxy_auth = filled(options.http_auth), filled(options.proxy_auth)
        if proxy and proxy.username and not proxy_auth:
            proxy_auth = unquote(proxy.username), unquote(proxy.password or "")
        config = cls(
            base_url=profile.base_url or "",
            origins=allowed_origins(profile),
            options=options,
            proxy=proxy,
            http_auth=http_auth and HttpLogin(*http_auth),
            proxy_auth=proxy_auth,
            key_password=render(options.client_key_password or "", secret),
        )
        if config.ends_tls:
            config.ssl_context()
        return config

    @property
    def home(self) -> str | None:
        return origin(self.base_url)

    @property
    def ends_tls(self) -> bool:
        """The origin proxy makes the TLS connections, since Chromium can't be given an authority
        or a client certificate for just one context."""
        return bool(self.options.ca_file or self.options.client_cert)

    def skips(self, method: str, url: str, kind: str) -> bool:
        """Whether the profile says not to load this. Never true of a page or a possible write."""
        if kind.lower() in self.options.skip:
            return True
        is_part = method == "GET" and kind != "Document"
        return is_part and any(url_matches(g, url, self.base_url) for g in self.options.skip_urls)

    def allows(self, url: str) -> bool:
        """Whether a frame may show this address. A blank page inherits its creator's origin."""
        if url in ("", ":") or url.startswith(("about:blank", "about:srcdoc", "javascript:")):
            return True
        return origin(url.removeprefix("blob:")) in self.origins

    def ssl_context(self) -> ssl.SSLContext:
        """The system's certificate authorities, the profile's own, and its client certificate."""
        options = self.options
        with _reading("ca_file", options.ca_file):
            authority = _content(options.ca_file)
            context = _ssl_context(authority)
        if options.client_cert is None:
            return context
        with _reading("client_key", options.client_key):
            key = _content(options.client_key)
        with _reading("client_cert", options.client_cert):
            return _ssl_context(authority, (_content(options.client_cert), key, self.key_password))


def _content(name: str | None) -> bytes:
    return Path(name).expanduser().read_bytes() if name else b""


@contextmanager
def _reading(key: str, name: str | None) -> Generator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        message = f"The profile's {key} \"{name}\" can't be used: {error}"
        raise Fault("secret_missing", message) from None


@cache
def _ssl_context(
    authority: bytes, client: tuple[bytes, bytes, str] | None = None
) -> ssl.SSLContext:
    context = ssl.create_default_context()
    # Browsers accept the certificates of old in-house authorities that this flag refuses.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if authority:
        is_pem = b"-----BEGIN" in authority
        context.load_verify_locations(
            cadata=authority.decode("ascii", "ignore") if is_pem else authority
        )
    if client:
        load_client_certificate(context, *client)
    return context


def _proxy(address: str) -> SplitResult:
    address = address if "://" in address else f"http://{address}"
    if not address.startswith("http://") or origin(address) is None:
        raise Fault("app_unreachable", 'The profile\'s proxy must look like "http://host:3128".')
    return urlsplit(address)


def forbidden(url: str) -> Fault:
    place = origin(url) or f"{url.partition(':')[0][:20]}:"
    return Fault(
        "policy_denied",
        f"The window was sent to {place}, which is not among the profile's origins.",
        observed=place,
    )


def unreachable(url: str, reason: str) -> Fault:
    return Fault("app_unreachable", f"{origin(url)} did not answer: {reason}", observed=reason)
