"""`deskhand run --step`: the prompt before each step, and at a failure."""

from ...capabilities.errors import UsageError
from ...capabilities.loading.load import parse_scoped_target
from ...capabilities.model.steps import Step
from ...capabilities.runs.result import Fault
from ...jobs.replay.journal import PausedRun
from .terminal import say
from .terminal_input import read_line

_HELP = """\
  Enter        take this step
  continue     go on without pausing, to the end or a failure
  try          see what this step's target matches, and why
  try LOCATOR  the same for another, as in: try {label: Amount, row: A-1}
  page         list what is on the screen
  shot         keep a screenshot in the evidence
  quit         end the run"""


class StepPrompt:
    """The debugger at the terminal."""

    def __init__(self) -> None:
        self._is_stepping = True
        self._has_helped = False

    async def __call__(self, run: PausedRun) -> None:
        if not (self._is_stepping or run.error):
            return
        if run.error:
            near = [f"  near it: {line}" for line in run.error.candidates]
            _tell(f"Failed with {run.error.code}: {run.error.message}", *near)
            _tell("The screen is as it was then. Press Enter to end the attempt.")
        elif run.step:
            _tell(f"Next: {_in_words(run.step)}")
        if not self._has_helped:
            self._has_helped = True
            _tell(_HELP)
        while await self._command(run):
            pass

    async def _command(self, run: PausedRun) -> bool:
        """Carry out one line. False once the run is to go on."""
        line = await read_line()
        word, _, rest = ("quit" if line is None else line).partition(" ")
        match word.lower():
            case "" | "n" | "next":
                return False
            case "c" | "continue":
                self._is_stepping = False
                return False
            case "q" | "quit":
                if run.error:
                    return False
                raise Fault("cancelled", "The run was ended at a pause.")
            case "t" | "try":
                _tell(*await _try(run, rest.strip()))
            case "p" | "page":
                _tell((await run.page()).rstrip())
            case "s" | "shot":
                name = await run.screenshot()
                _tell(f"It is {name} in the evidence." if name else "It could not be taken.")
            case _:
                _tell(_HELP)
        return True


async def _try(run: PausedRun, text: str) -> list[str]:
    if text:
        try:
            return await run.try_target(*parse_scoped_target(text))
        except UsageError as error:
            return [str(error)]
    if run.step and run.step.target:
        return await run.try_target(run.step.target, run.step)
    return ["This step has no target. Give one, as in: try {role: button, name: Save}"]


def _in_words(step: Step) -> str:
    """With its templates as they are written, so that no value is shown."""
    target = str(step.target[0]) if step.target else None
    value = step.value and f"with {step.value}"
    commit = "(THE WRITE)" if step.commit else None
    return " ".join(filter(None, (f'step "{step.id}":', step.action, target, value, commit)))


def _tell(*lines: str) -> None:
    say("\n".join(lines), err=True)
