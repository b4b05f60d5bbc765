"""What one simulated run meets: its app, its capability, its crashes and its operator."""

from dataclasses import dataclass, fields
from typing import Literal, NamedTuple

Transport = Literal["form", "get", "fetch", "script", "two_part", "socket", "desktop"]
"""How Save reaches the app. `get` is a form and `script` a script tag, both with a GET.
`two_part` posts a header and then its lines. On a `desktop`, no request can be seen."""

Proof = Literal["expect", "wait", "success", "none"]
"""Where the capability names the banner. With `none`, only a later click has an `expect`."""

Script = Literal["absent", "abort", "resume", "verify"]
ByHand = Literal["right", "wrong_ref", "wrong_amount"]


class WriteBehaviour(NamedTuple):
    """What becomes of one request to write."""

    status: int | None = 200
    """None drops the connection, and 302 leads to the login screen."""
    writes: bool = True
    write_s: float = 0.02
    reply_s: float = 0.02
    """Both count from the request's arrival."""


class Crash(NamedTuple):
    """Strikes `after_s` after an attempt's call number `call` to its journal."""

    kind: Literal["kill", "browser", "lease", "cancel", "stall"]
    """After `lease`, the old attempt and its page live on. `stall` ignores the other fields: the
    write's connection takes minutes to open, and the lease passes meanwhile."""
    call: int
    after_intent: bool
    """Calls are counted from the attempt's first intent."""
    after_s: float


class Shape(NamedTuple):
    """All that the capability and the profile depend on."""

    proof: Proof = "expect"
    loop: bool = False
    """Two orders, each with a commit of its own."""
    tab: bool = False
    """A tab is clicked between the fields and Save."""
    reconcile: bool = False
    shallow: bool = False
    """The reconcile looks for the reference, and not the amount."""
    precheck: bool = False
    confirm: bool = False
    refusal: Literal["profile", "outcome"] | None = None
    """Where the app's refusals are declared."""
    ignores_noise: bool = False
    """The profile names the analytics call and the long poll."""


_PLAIN = Shape()


@dataclass(frozen=True, slots=True)
class Scenario:
    """The defaults are an app with no faults."""

    shape: Shape = _PLAIN
    transport: Transport = "form"
    fates: tuple[WriteBehaviour, ...] = ()
    """Of the first requests to write. Later ones go well."""
    header_fails: bool = False
    """For `two_part`: the fates are the header's, and not the lines'."""
    refuses: int | None = None
    """The status with which the app refuses the order, every time."""
    unique: bool = False
    """The app refuses a reference that it has."""
    redirects: bool = False
    optimistic: bool = False
    """The banner comes with the click."""
    delay_s: float = 0
    """From the click to the request."""
    page_retries: bool = False
    reload_s: float | None = None
    other_words: bool = False
    errors_as_refusals: bool = False
    """A failed request is reported where refusals are."""
    asks_to_print: bool = False
    tab_changes_amount: bool = False
    bad_email: bool = False
    autosave: bool = False
    analytics: int | None = None
    """The status of a call that goes with each click on Save."""
    long_poll: Literal["GET", "POST"] | None = None
    patience_s: float = 7
    """After this long, the surface takes an open request for a long poll."""

    blind: bool = False
    """The app stores the reference changed, so that the reconcile can't find it."""
    list_by_script: bool = False
    list_timer_s: float = 0
    list_lag_s: float = 0.02
    list_failures: int = 0
    list_cached: bool = False
    exists: bool = False
    """The order is in the app before the run."""
    audited: bool = False
    distrusted: bool = False

    rehearse: bool = False
    crashes: tuple[Crash, ...] = ()
    """One for each of the first attempts."""
    operator: Script | None = None
    """The app asks for a supervisor, and this is how the scripted operator first answers."""
    late_handoff: bool = False
    """It asks once the fields are filled."""
    by_hand: ByHand | None = None
    saves_by_key: bool = False

    @property
    def orders(self) -> dict[str, str]:
        """The amounts to enter, by reference."""
        return {"PO-1741": "25.00", "PO-2852": "36.50"} if self.shape.loop else {"PO-1741": "25.00"}

    @property
    def unseen(self) -> bool:
        """No request shows what became of the write."""
        return self.transport in ("socket", "desktop")

    def __str__(self) -> str:
        plain = Scenario()
        pairs = ((f.name, getattr(self, f.name)) for f in fields(self))
        return "\n".join(
            f"{name}: {value}" for name, value in pairs if value != getattr(plain, name)
        )
