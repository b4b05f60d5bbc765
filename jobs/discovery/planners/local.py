"""The `local` planner: the desktop's own vision model, which also sees the screen."""

from ....capabilities.runs.result import Fault
from ....surfaces.discovery_protocol import HasVisionModel
from .prompt_text import in_words, instructions
from .protocol import BadDecision, Decision, Prompt, Usage, parse_decision

_FORM = (
    "The picture shows the same screen. For a control that is in the picture and not in the list, "
    'give no "ref" but one more key, "describe": a few words that tell it from all others.'
)


class LocalPlanner:
    """Asks the desktop's vision model for each decision, with a picture of the screen."""

    name = "local"

    def __init__(self) -> None:
        self.model: str | None = None
        self.usage = Usage()
        """An estimate, of the text alone."""
        self._surface: HasVisionModel | None = None

    def look_at(self, surface: object) -> None:
        if not isinstance(surface, HasVisionModel) or surface.model is None:
            raise Fault(
                "discovery_failed",
                "The local planner needs a desktop with a vision model. Install deskhand[vlm], "
                "or set DESKHAND_VISION_URL.",
            )
        self._surface, self.model = surface, surface.model

    async def decide(self, prompt: Prompt) -> Decision:
        assert self._surface is not None
        question = "\n\n".join((instructions(), _FORM, in_words(prompt)))
        reply = await self._surface.consult(question)
        self.usage.estimate(question, reply)
        answer = reply.rpartition("</think>")[2]
        if "<think>" in answer:
            raise BadDecision("The reply ended before the decision. Think less.")
        return parse_decision(answer)

    async def close(self) -> None:
        """The model stays warm for the next job."""
