"""The verified steps of a discovery that failed, and how a later discovery goes on from them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ...capabilities.model.capability import Capability, Provenance
from ...capabilities.model.steps import Step
from ...capabilities.runs.result import Fault
from ...capabilities.values import templates
from .compile.compiler import Compiler
from .compile.trail import Move, Trail
from .explore.explorer import Explorer
from .explore.journal import StepRefused


def unfinished_draft(trail: Trail, stand_in: Capability, made: Provenance) -> Capability | None:
    """As many of the first steps as make a valid file. None if no step was verified."""
    for count in range(len(trail.moves), 0, -1):
        moves = [replace(move, echoes=[]) for move in trail.moves[:count]]
        with suppress(Fault):
            compiler = Compiler(replace(trail, moves=moves, phrase=None))
            draft = compiler.capability(stand_in)
            marks = {"draft": "unfinished", "unmarked_steps": compiler.unmarked_steps()}
            return draft.model_copy(update={"provenance": made.model_copy(update=marks)})
    return None


async def retake(explorer: Explorer, draft: Capability) -> list[str]:
    """Take a draft's steps again, up to one that writes, loops or no longer fits the screen.

    Returns a line for each, for the planner's history.
    """
    taken: list[str] = []
    for step in draft.steps:
        if step.commit or step.steps:
            break
        if step.if_ and not await explorer.runner.holds(step.if_):
            continue
        try:
            await explorer.perform_move(await _move(explorer, step, draft), None, needed=True)
        except StepRefused as refusal:
            explorer.runner.recorder.event("refused", reason=str(refusal))
            break
        taken.append(f"{step.id}: done, as the draft has it")
    return taken


async def _move(explorer: Explorer, step: Step, draft: Capability) -> Move:
    runner, screen, item = explorer.runner, explorer.screen, None
    if step.target:
        (found,) = await runner.find([runner.bindings.find(step.target, step)], step.timeout_s)
        refs = {element.ref for matches in found.matches for element in matches}
        item = next((item for item in screen.items if item.ref in refs), None)
        if item is None:
            raise StepRefused(f'The target of the draft\'s step "{step.id}" is not on the screen.')
    _check_names(step, explorer.drafter.names)
    expect = step.expect if step.action == "wait" else ()
    again = step.model_copy(update={"expect": expect, "if_": ()})
    switch = next((condition.given for condition in step.if_), None)
    output = draft.outputs.get(step.output or "")
    return Move(again, item, screen, screen, name=step.id, output=output, switch=switch)


def _check_names(step: Step, known: Sequence[str]) -> None:
    if unknown := [name for name in templates.names(step.value or "") if name not in known]:
        raise StepRefused(f'The draft\'s step "{step.id}" uses "{unknown[0]}", which is no input.')
