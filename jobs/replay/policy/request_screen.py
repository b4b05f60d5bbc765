"""A second opinion on requests, for a caller whose steps nobody has reviewed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ....capabilities.model.steps import Step
from ....capabilities.policy.decide import PolicySubject
from ....surfaces.protocol import Request


@dataclass(frozen=True, slots=True)
class Outgoing:
    """A request that is about to leave, and what the run was doing."""

    request: Request
    step: Step | None
    """The step that acted last, unless that was one of the login's."""
    action: PolicySubject
    """The latest action. It is a new object for each one."""
    carries_values: bool


Screening = Literal["pass", "block", "hold"]
"""`block` fails the request and goes on. `hold` treats it as a commit's, which needs approval."""

RequestScreen = Callable[[Outgoing], Screening]
"""Asked about each page that is loaded, and each request other than GET, HEAD and OPTIONS."""
