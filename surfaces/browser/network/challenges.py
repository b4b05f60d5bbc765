"""Answers to a server's authentication challenges: Basic, Digest, NTLM and Negotiate."""

import base64
import hashlib
import re
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, Literal

import httpx

Scheme = Literal["negotiate", "ntlm", "digest", "basic"]
_STRONGEST_FIRST: tuple[Scheme, ...] = ("negotiate", "ntlm", "digest", "basic")
_MOST_ROUNDS = 4


@dataclass(frozen=True, slots=True)
class Challenge:
    """A 401, with the certificate of the connection that it came on."""

    headers: list[str]
    """The values of `WWW-Authenticate`."""
    certificate: bytes | None = None

    def strongest(self) -> Scheme | None:
        for scheme in _STRONGEST_FIRST:
            if self.parameters(scheme) is not None:
                return scheme
        return None

    def parameters(self, scheme: Scheme) -> str | None:
        """What follows the scheme's name; None if the scheme is not offered."""
        for header in self.headers:
            unquoted = re.sub(r'"[^"]*"', lambda quoted: "_" * len(quoted[0]), header)
            if found := re.search(rf"(?:^|,)\s*{scheme}(?:\s+|(?=,)|$)", unquoted, re.I):
                return header[found.end() :]
        return None


Answers = Generator[str | None, Challenge]
"""Yields the `Authorization` of each sending, and is sent the 401 that came of it. It ends when
the credentials have been tried: a wrong password, sent again and again, locks the account."""


@dataclass(slots=True)
class HttpLogin:
    """A session's credentials for its app, and the scheme that the app has asked for."""

    username: str = field(repr=False)
    password: str = field(repr=False)
    scheme: Scheme | None = None

    @property
    def is_per_connection(self) -> bool:
        return self.scheme in ("ntlm", "negotiate")

    def answers(self, method: str, url: str) -> Answers:
        challenge = None
        # Until the app has asked, the password stays here: Basic would show it to any server.
        if self.scheme in (None, "digest"):
            challenge = yield None
            if (scheme := challenge.strongest()) is None:
                return
            self.scheme = scheme
        if self.scheme == "basic":
            yield f"Basic {base64.b64encode(f'{self.username}:{self.password}'.encode()).decode()}"
        elif self.scheme == "digest":
            if challenge and (answer := self._digest(method, url, challenge)):
                yield answer
        else:
            yield from self._handshake(self.scheme, httpx.URL(url).host)

    def _digest(self, method: str, url: str, challenge: Challenge) -> str | None:
        flow = httpx.DigestAuth(self.username, self.password).auth_flow(httpx.Request(method, url))
        header = {"WWW-Authenticate": f"Digest {challenge.parameters('digest')}"}
        try:
            refusal = httpx.Response(401, headers=header, request=next(flow))
            return flow.send(refusal).headers["Authorization"]
        except (httpx.ProtocolError, KeyError, ValueError, NotImplementedError):
            return None

    def _handshake(self, scheme: Scheme, host: str) -> Answers:
        import spnego
        from spnego.exceptions import SpnegoError

        name, bindings = "NTLM" if scheme == "ntlm" else "Negotiate", None
        token: bytes | None = None
        try:
            context = spnego.client(self.username, self.password, host, "HTTP", protocol=scheme)
            for _ in range(_MOST_ROUNDS):
                if not (token := context.step(token, channel_bindings=bindings)):
                    return
                challenge = yield f"{name} {base64.b64encode(token).decode()}"
                offered = (challenge.parameters(scheme) or "").partition(",")[0].strip()
                if context.complete or not offered:
                    return
                token = base64.b64decode(offered)
                if challenge.certificate:
                    bindings = _channel_bindings(challenge.certificate)
        except (SpnegoError, ValueError):
            return


def _channel_bindings(certificate: bytes) -> Any:
    """Ties the handshake to the server's certificate (RFC 5929), as Extended Protection wants."""
    from cryptography import x509
    from spnego.channel_bindings import GssChannelBindings

    signed_with = x509.load_der_x509_certificate(certificate).signature_hash_algorithm
    name = signed_with.name if signed_with else "sha256"
    digest = hashlib.new("sha256" if name in ("md5", "sha1") else name, certificate).digest()
    return GssChannelBindings(application_data=b"tls-server-end-point:" + digest)
