"""How a run ends, and what it says, when its commit is judged not written or in doubt."""

from ....capabilities.model.steps import Step
from ....capabilities.runs.progress import CommitFacts, Ending, Progress
from ....capabilities.runs.result import ErrorCode, ErrorInfo
from .verdicts import VerdictRule


def doubt(step: Step, rule: VerdictRule, facts: CommitFacts, cause: ErrorInfo | None) -> ErrorInfo:
    """The error of a commit that its reconcile could not settle. `cause` cut its attempt short."""
    reason = rule.reason
    if rule.name == "anything_else" and facts.delivery in ("accepted", "mixed"):
        reason = (
            "The app answered the write without an error, and the reconcile does not show that "
            "it is this run's record. It may have been stored differently. If the app's words are "
            'a refusal, name their place as the profile\'s "refusal".'
        )
    elif rule.name == "anything_else" and facts.delivery == "rejected":
        reason = "The app refused the write, and the record that is there may be an older one."
    if facts.sent_again:
        reason += " An earlier sending got no answer, so look for two records."
    return _error("expectation_failed", step, reason, facts, cause)


def refused(
    progress: Progress, step: Step, rule: VerdictRule, facts: CommitFacts, cause: ErrorInfo | None
) -> Ending:
    """For a commit that is not in the app, and would only be refused again."""
    if facts.outcome is not None and progress.written == "none":
        return Ending(
            status="business_outcome",
            outputs=progress.outputs,
            outcome=facts.outcome,
            message=facts.words,
        )
    code: ErrorCode = "app_refused"
    if rule.verdict == "not_sent":
        code = cause.code if cause else "expectation_failed"
    elif facts.refusal and facts.outcome is None:
        code = "value_rejected"
    error = _error(code, step, rule.reason, facts, cause).model_copy(update={"code": code})
    return progress.give_up(error).model_copy(update={"message": facts.words})


def _error(
    code: ErrorCode, step: Step, reason: str, facts: CommitFacts, cause: ErrorInfo | None
) -> ErrorInfo:
    request = f" {facts.failed_request}." if facts.failed_request else ""
    said = f' The app showed: "{facts.words}"' if facts.words else ""
    error = cause or ErrorInfo(code=code, step=step.id, message="", observed=facts.words)
    return error.model_copy(update={"message": reason + request + said})
