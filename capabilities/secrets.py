"""A profile's secrets, read from the worker's environment."""

import hashlib
import os
import time
import warnings
from collections.abc import Mapping

from .model.profile import AppProfile
from .runs.result import Fault

CODE_PERIOD_S = 30


class Secrets:
    """The secrets of one session: the profile's own, and those of one of its `accounts`."""

    def __init__(
        self, profile: AppProfile, account: int = 0, environ: Mapping[str, str] | None = None
    ) -> None:
        self._sources = profile.secrets | (profile.accounts[account] if profile.accounts else {})
        self._environ = os.environ if environ is None else environ
        self._handed_out: dict[str, None] = {}
        self._periods: dict[str, int] = {}

    def __repr__(self) -> str:
        return "Secrets()"

    def get(self, name: str) -> str:
        """The secret's value. A one-time code is that of `use_period`, or else of now."""
        value = self._value(name)
        self._handed_out[value] = None
        return value

    def seed_id(self, name: str) -> str | None:
        """Tells a one-time code's seed from others without showing it. None for other secrets."""
        source = self._sources.get(name)
        seed = source and source.totp_env and self._environ.get(source.totp_env)
        return hashlib.sha256(_bare(seed).upper().encode()).hexdigest() if seed else None

    def use_period(self, name: str, period: int) -> None:
        """From now on, give this period's code. Periods count from 1970."""
        self._periods[name] = period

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
        period = self._periods.get(name, int(time.time()) // CODE_PERIOD_S)
        return value if source.env else _one_time_code(value, variable, period)


def _bare(seed: str) -> str:
    """Apps show a seed in groups of four, and people paste it so."""
    return "".join(seed.replace("-", " ").split())


def _one_time_code(seed: str, variable: str, period: int) -> str:
    from pyotp.totp import TOTP

    try:
        with warnings.catch_warnings(action="ignore"):  # of a short seed, which the app chose
            return TOTP(_bare(seed)).generate_otp(period)
    except ValueError:
        raise Fault(
            "secret_missing", f"{variable} must hold the base32 seed of a one-time code."
        ) from None
