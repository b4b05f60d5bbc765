"""Finds an app's login form, goes through it once, and describes it for a profile."""

import re
from dataclasses import dataclass
from typing import NoReturn

from ....capabilities.model.profile import AppProfile, Login
from ....capabilities.model.steps import Step
from ....capabilities.model.targets import Condition, Scoped, Target
from ....capabilities.runs.result import Fault
from ....capabilities.secrets import Secrets
from ....capabilities.values.templates import literal
from ....surfaces.discovery_protocol import Item, Observable, Screen
from ....surfaces.protocol import Surface
from ...replay.screen.waiting import GRACE_S
from ..compile.samples import Samples
from ..compile.trail import shows, signature
from ..explore.refusals import new_alerts, place_of_errors
from ..explore.targeting import Targeter
from .check import runner_for

_LOG_IN = re.compile(
    r"log\W?(in|on)|sign\W?(in|on)|anmeld|einlogg|connexion|connecter|iniciar|entrar|acced|inlogg",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"next|continue|ok|submit|verify|weiter|suivant|siguiente", re.IGNORECASE)
_USER = re.compile(r"user|login|mail|name|account|benutzer|utilisateur|usuario", re.IGNORECASE)
_CODE = re.compile(r"code|otp|token|authenticator", re.IGNORECASE)
_SEARCH = re.compile(r"search|such|recherch|busca", re.IGNORECASE)
_PATIENCE_S = 10
_NOBODY = "deskhand-no-such-user"


@dataclass(frozen=True, slots=True)
class _Aimed:
    target: Target
    scope: Scoped


class LoginLearner:
    """Logs in once, as a person would. The password is never tried a second time."""

    def __init__(self, profile: AppProfile, secrets: Secrets, surface: Surface, entry: str) -> None:
        """`profile` has the secret `password`, perhaps `code`, and no login yet."""
        assert isinstance(surface, Observable)
        self._profile = profile
        self._runner = runner_for(profile, secrets, surface, entry)
        self._observer = surface.observer()
        samples = Samples({}, {}, profile.locale)
        self._targeter = Targeter(self._runner, self._observer, samples, "")
        self._screen = self._before = Screen("", "", ())
        self._steps: list[Step] = []

    async def learn(self, user: str) -> Login:
        try:
            return await self._runner.from_entry(lambda: self._log_in(user))
        finally:
            self._runner.close()

    async def learn_refusal(self, login: Login, user: str) -> Target | None:
        """Where the app shows errors, from a login as nobody: no real account gets a failure."""
        _, at, domain = user.partition("@")

        async def fail_to_log_in() -> Target | None:
            await self._look()
            before = self._screen
            for step in login.steps:
                if step.action == "fill":
                    made_up = _NOBODY + literal(at + domain) if step.id == "user" else _NOBODY
                    await self._runner.perform(step.model_copy(update={"value": made_up}))
                    continue
                await self._look()
                before = self._screen
                await self._runner.perform(step)
                await self._look(changed=True, patience_s=2 * GRACE_S)
                if step.id == "log-in" or (step.id == "next" and not self._password()):
                    break
            alerts = new_alerts(self._screen, [before])
            return await place_of_errors(self._runner, self._observer, alerts)

        try:
            return await self._runner.from_entry(fail_to_log_in)
        except Fault:
            return None
        finally:
            self._runner.close()

    async def _log_in(self, user: str) -> Login:
        await self._look()
        if not (self._password() or self._link() or self._user_field()):
            await self._look(changed=True, patience_s=2 * GRACE_S)
        link = None if self._password() else self._link()
        opener = link and await self._aim(link)
        if opener:
            await self._take("open-login", "click", opener)
            await self._look(changed=True)
        field = self._user_field() or self._give_up("No login form was found")
        name, button = await self._aim(field), self._button(field)
        sender = button and await self._aim(button)
        await self._take("user", "fill", name, literal(user))
        if self._password() is None:
            await self._send("next", field)
        password = self._password() or self._give_up("The app asked for no password")
        await self._take("password", "fill", await self._aim(password), "{secrets.password}")
        await self._send("log-in", password)
        if self._password():
            self._give_up("The app did not accept the user name and password")
        if code := self._code_field():
            if "code" not in self._profile.secrets:
                self._give_up("The app asks for a one-time code. Name its seed with --totp-env")
            await self._take("code", "fill", await self._aim(code), "{secrets.code}")
            await self._send("send-code", code)
        return await self._described(opener, name, sender)

    async def _described(self, opener: _Aimed | None, name: _Aimed, sender: _Aimed | None) -> Login:
        steps, form = self._steps, _visible(name)
        # A form for adding users has a name and a password too, but no such button.
        when = [form, _visible(sender)] if sender else [form]
        if opener:
            # A page that needs a login may show the form itself, or only the link to it.
            shown = sender or name
            when = [Condition(visible=(*opener.target[:1], *shown.target[:1]))]
            no_form = (Condition(hidden=shown.target[:1], **dict(shown.scope)),)
            steps = [steps[0].model_copy(update={"if_": no_form}), *steps[1:]]
        if await self._runner.holds(when):
            self._give_up("The app still shows its login after the password was sent")
        return Login(when=tuple(when), steps=tuple(steps))

    async def _look(self, *, changed: bool = False, patience_s: float = _PATIENCE_S) -> None:
        runner, before = self._runner, signature(self._screen)
        until = runner.clock.now() + patience_s
        while True:
            await runner.settle()
            self._screen = await runner.within_time_limit(self._observer.observe())
            if not changed or signature(self._screen) != before or runner.clock.now() >= until:
                return
            await runner.wait_for_change(until)

    async def _aim(self, item: Item) -> _Aimed:
        drafted = await self._targeter.target_for(item, self._screen)
        if drafted is None:
            self._give_up(f'Nothing but its position tells the {item.role} "{item.name}" apart')
        return _Aimed(drafted.target, drafted.scope)

    async def _take(self, name: str, action: str, on: _Aimed, value: str | None = None) -> None:
        given = {"id": name, "action": action, "target": on.target, "value": value}
        step = Step.model_validate(given | dict(on.scope))
        await self._runner.perform(step)
        self._steps.append(step)

    async def _send(self, name: str, field: Item) -> None:
        await self._look()
        self._before = self._screen
        if button := self._button(field):
            await self._take(name, "click", await self._aim(button))
        else:
            await self._take(name, "press", await self._aim(field), "Enter")
        await self._look(changed=True)
        if name == "log-in" and self._password() and not self._new_alert():
            await self._look(changed=True, patience_s=2 * GRACE_S)  # it may say "Please wait" first

    def _fields(self) -> list[Item]:
        shut = {"disabled", "readonly"}
        typed = (i for i in self._screen.items if i.kind == "field" and not shut & set(i.states))
        return [i for i in typed if i.role in ("textbox", "combobox", "spinbutton", "")]

    def _password(self) -> Item | None:
        return next((field for field in self._fields() if "secret" in field.states), None)

    def _user_field(self) -> Item | None:
        fields, password = self._fields(), self._password()
        if password is not None:
            before = [f for f in fields[: fields.index(password)] if f.form == password.form]
        else:
            before = [f for f in fields if not _SEARCH.search(_called(f))]
            before = [f for f in before if len(before) == 1 or _USER.search(_called(f))]
        before = [field for field in before if not field.options]
        named = [field for field in before if _USER.search(_called(field))]
        return (named or before or [None])[-1]

    def _code_field(self) -> Item | None:
        fields = self._fields()
        return fields[0] if len(fields) == 1 and _CODE.search(_called(fields[0])) else None

    def _link(self) -> Item | None:
        """A control that leads to the login form, and is not that form's own button."""
        controls = (item for item in self._screen.items if item.kind == "control")
        names_user = any(_USER.search(_called(field)) for field in self._fields())
        leads = (item for item in controls if item.role == "link" or not names_user)
        return next((i for i in leads if len(i.name) < 25 and _LOG_IN.search(i.name)), None)

    def _button(self, field: Item) -> Item | None:
        items = self._screen.items
        at = next((index for index, item in enumerate(items) if item.ref == field.ref), 0)
        after = [item for item in items[at:] if item.kind == "control" and item.role != "link"]
        submits = [item for item in after if item.submits and item.form == field.form]
        named = [
            item
            for item in (submits or after)
            if _LOG_IN.search(item.name) or _GOES_ON.fullmatch(item.name)
        ]
        return (named or submits or [None])[0]

    def _new_alert(self) -> str | None:
        alerts = (item.value for item in self._screen.items if item.role == "alert")
        return next((text for text in alerts if not shows(self._before, text)), None)

    def _give_up(self, reason: str) -> NoReturn:
        alert = self._new_alert()
        said = f' It says: "{alert}"' if alert else ""
        message = f'{reason}, on the page "{self._screen.title}".{said}'
        raise Fault("login_failed", self._runner.bindings.redactor.text(message))


def _called(field: Item) -> str:
    return f"{field.name} {field.hint}"


def _visible(aimed: _Aimed) -> Condition:
    return Condition(visible=aimed.target[:1], **dict(aimed.scope))
