"""Draws a scenario from a seed."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

from .exclusions import exclusion
from .scenario import ByHand, Crash, Proof, Scenario, Script, Shape, Transport, WriteBehaviour

T = TypeVar("T")

_TRANSPORTS: tuple[Transport, ...] = (
    "form", "form", "form", "fetch", "fetch", "fetch", "get", "script", "two_part", "socket",
    "desktop",
)  # fmt: skip
_PROOFS: tuple[Proof, ...] = ("wait", "success", "none")
_SCRIPTS: tuple[Script, ...] = ("absent", "abort", "resume", "resume", "resume", "verify", "verify")
_BY_HAND: tuple[ByHand, ...] = ("right", "right", "wrong_ref", "wrong_amount")
_LAGS_S = (0.5, 3, 9, 17)
"""With the longest delay of a click, still within `settle_s`."""
_NEVER_S = 100


def generate(seed: int) -> Scenario:
    dice = _ScenarioRandom(seed)
    while exclusion(scenario := _draw(dice)):
        pass
    return scenario


class _ScenarioRandom(Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def maybe(self, probability: float, choices: Sequence[T]) -> T | None:
        return self.choice(choices) if self.random() < probability else None

    def several(self, probability: float) -> range:
        """Usually once or twice, if at all."""
        return range(self.choice((1, 1, 1, 2, 3)) if self.chance(probability) else 0)


def _draw(dice: _ScenarioRandom) -> Scenario:
    chance, maybe = dice.chance, dice.maybe
    transport: Transport = dice.choice(_TRANSPORTS)
    scripted, in_browser = transport not in ("form", "get"), transport != "desktop"
    shape = _shape(dice)
    operator = maybe(0.12, _SCRIPTS)
    rehearse = not operator and chance(0.03)
    works = operator and operator != "absent" and not shape.loop
    by_hand = maybe(0.7, _BY_HAND) if works else None
    redirects = not scripted and chance(0.4)
    list_by_script = shape.reconcile and chance(0.4)
    blind = shape.reconcile and chance(0.1)
    long_poll = maybe(0.08, ("GET", "POST")) if in_browser else None
    return Scenario(
        shape=shape,
        transport=transport,
        fates=tuple(_fate(dice, transport) for _ in dice.several(0.45)),
        header_fails=transport == "two_part" and chance(0.4),
        refuses=maybe(0.07, (200, 422)),
        unique=chance(0.2),
        redirects=redirects,
        optimistic=scripted and chance(0.4),
        delay_s=maybe(0.15, (0.05, 0.4, 1.2, 3, 12)) or 0,
        page_retries=scripted and chance(0.2),
        reload_s=maybe(0.15, (0.02, 1, 15)) if not (scripted or redirects) else None,
        other_words=chance(0.07),
        errors_as_refusals=chance(0.15),
        asks_to_print=chance(0.04),
        tab_changes_amount=shape.tab and chance(0.5),
        bad_email=in_browser and not by_hand and chance(0.02),
        autosave=in_browser and chance(0.5 if rehearse else 0.04),
        analytics=maybe(0.15, (204, 404, 503)) if in_browser else None,
        long_poll=long_poll,
        patience_s=0.3 if long_poll or chance(0.3) else 7,
        blind=blind,
        list_by_script=list_by_script,
        list_timer_s=1.2 if list_by_script and chance(0.25) else 0,
        list_lag_s=maybe(0.25, (0.5, 3, 8)) or 0.02,
        list_failures=len(dice.several(0.1)) if shape.reconcile else 0,
        list_cached=shape.reconcile and chance(0.2),
        exists=shape.precheck and chance(0.3),
        audited=shape.reconcile and chance(0.15),
        distrusted=shape.reconcile and chance(0.5 if blind else 0.02),
        rehearse=rehearse,
        crashes=tuple(_crash(dice) for _ in dice.several(0.3)),
        operator=operator,
        late_handoff=bool(operator) and chance(0.5),
        by_hand=by_hand,
        saves_by_key=bool(by_hand) and chance(0.3),
    )


def _shape(dice: _ScenarioRandom) -> Shape:
    reconcile, loop = dice.chance(0.75), dice.chance(0.12)
    proof = dice.maybe(0.2, _PROOFS) or "expect"
    return Shape(
        proof=proof,
        loop=loop,
        tab=dice.chance(0.06),
        reconcile=reconcile,
        shallow=reconcile and dice.chance(0.3),
        precheck=reconcile and not loop and dice.chance(0.12),
        confirm=reconcile and dice.chance(0.15),
        refusal=dice.maybe(0.5, ("profile", "outcome")),
        ignores_noise=dice.chance(0.5),
    )


def _fate(dice: _ScenarioRandom, transport: Transport) -> WriteBehaviour:
    lag_s, meets_login = dice.choice(_LAGS_S), transport in ("form", "fetch", "two_part")
    return dice.choice(
        (
            WriteBehaviour(),
            WriteBehaviour(write_s=lag_s, reply_s=lag_s),
            WriteBehaviour(reply_s=lag_s),
            WriteBehaviour(None),
            WriteBehaviour(None, reply_s=_NEVER_S),
            WriteBehaviour(dice.choice((500, 504))),
            WriteBehaviour(504, write_s=lag_s),
            WriteBehaviour(None, writes=False),
            WriteBehaviour(None, writes=False, reply_s=_NEVER_S),
            WriteBehaviour(dice.choice((500, 502)), writes=False),
            WriteBehaviour(dice.choice((500, 502)), writes=False, reply_s=lag_s),
            WriteBehaviour(302 if meets_login and dice.chance(0.6) else 401, writes=False),
        )
    )


def _crash(dice: _ScenarioRandom) -> Crash:
    after_intent = dice.chance(0.7)
    return Crash(
        kind=dice.choice(
            ("kill", "kill", "browser", "browser", "lease", "lease", "cancel", "stall")
        ),
        call=dice.randrange(16 if after_intent else 50),
        after_intent=after_intent,
        after_s=dice.choice((0, 0, dice.uniform(0, 0.1), dice.uniform(0, 12))),
    )
