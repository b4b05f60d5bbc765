"""A profile's secrets, read from the worker's environment."""

import os
import warnings
from collections.abc import Mapping

from .model.profile import AppProfile
from .runs.result import Fault


class Secrets:
    """The secrets of one session: the profile's own, and those of one of its `accounts`."""

    def __init__(
        self, profile: AppProfile, account: int = 0, environ: Mapping[str, str] | None = None
    ) -> None:
        self._sources = profile.secrets | (profile.accounts[account] if profile.accounts else {})
        self._environ = os.environ if environ is None else environ
        self._handed_out: dict[str, None] = {}

    def __repr__(self) -> str:
        return "Secrets()"

    def get(self, name: str) -> str:
        """The secret's value. A one-time code is the one that is good now."""
        value = self._value(name)
        self._handed_out[value] = None
        return value

    def check(self) -> None:
        """Raise one fault that names every variable that is missing or unusable."""
        faults: list[str] = []
        for name in self._sources:
            try:
                self._value(name)
            except Fault as fault:
                faults.append(str(fault))
        if faults:
            raise Fault("secret_missing", " ".join(faults))

    def known(self) -> tuple[str, ...]:
        """All that must be redacted: each value and seed, and each code handed out so far."""
        variables = (source.env or source.totp_env or "" for source in self._sources.values())
        stored = [value for variable in variables if (value := self._environ.get(variable))]
        return tuple(dict.fromkeys([*stored, *self._handed_out]))

    def _value(self, name: str) -> str:
        source = self._sources.get(name)
        if source is None:
            raise Fault("secret_missing", f'The app profile declares no secret "{name}".')
        variable = source.env or source.totp_env or ""
        value = self._environ.get(variable)
        if not value:
            raise Fault(
                "secret_missing",
                f'The secret "{name}" is missing. Set {variable} where the run takes place.',
            )
        return value if source.env else _one_time_code(value, variable)


def _one_time_code(seed: str, variable: str) -> str:
    from pyotp.totp import TOTP

    try:
        with warnings.catch_warnings(action="ignore"):  # of a short seed, which the app chose
            # Apps show a seed in groups of four, and people paste it so.
            return TOTP("".join(seed.replace("-", " ").split())).now()
    except ValueError:
        raise Fault(
            "secret_missing", f"{variable} must hold the base32 seed of a one-time code."
        ) from None
