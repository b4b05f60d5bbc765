"""Compares a test case's result with what it expects, and reports cases as JUnit XML."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from ...capabilities.errors import InputError
from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability
from ...capabilities.model.cases import Case
from ...capabilities.runs.result import Result
from ...capabilities.values.convert import parse_inputs, same_value

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class CaseReport:
    """What one case came to."""

    name: str
    verdict: Literal["passed", "failed", "skipped"]
    detail: str
    result: Result


def expected_outputs(capability: Capability, case: Case) -> Values:
    """In canonical form. Raises `InputError` for a name or a value that no output could have."""
    if unknown := case.expect.outputs.keys() - capability.outputs.keys():
        raise InputError(f'"{min(unknown)}" is not an output of {capability.id}.')
    specs = {name: capability.outputs[name] for name in case.expect.outputs}
    return parse_inputs(specs, case.expect.outputs, read_files=False)


def judge(capability: Capability, case: Case, result: Result, *, rehearsal: bool) -> CaseReport:
    expect, stopped_early = case.expect, rehearsal and result.status == "rehearsed"
    if stopped_early and _needs_the_commit(capability, case):
        return CaseReport(
            case.name, "skipped", "It answers a commit, so it needs --commit.", result
        )
    error = result.error
    same_end = (
        (result.status == expect.status or (stopped_early and expect.status == "success"))
        and expect.outcome in (None, result.outcome)
        and expect.error == (error and error.code)
        and expect.step in (None, error and error.step)
    )
    if not same_end:
        wanted = " ".join(filter(None, (expect.status, expect.outcome, expect.error)))
        at = f' at step "{expect.step}"' if expect.step else ""
        return CaseReport(case.name, "failed", f"Expected {wanted}{at}. {_ending(result)}", result)
    wanted_outputs = expected_outputs(capability, case)
    unread = [name for name in wanted_outputs if stopped_early and name not in result.outputs]
    compared = {name: value for name, value in wanted_outputs.items() if name not in unread}
    if wrong := " ".join(_differences(capability, compared, result.outputs)):
        return CaseReport(case.name, "failed", wrong, result)
    note = "Rehearsed up to the commit." if stopped_early else ""
    note += f" Not read by then: {', '.join(unread)}." if unread else ""
    return CaseReport(case.name, "passed", note, result)


def _needs_the_commit(capability: Capability, case: Case) -> bool:
    """Only the app's answer to the write could give this ending."""
    expect = case.expect
    outcome = capability.outcomes.get(expect.outcome or "")
    may_answer_commit = expect.outcome == "refused" or bool(outcome and outcome.written is False)
    return may_answer_commit or expect.error == "app_refused"


def _ending(result: Result) -> str:
    if (error := result.error) is None:
        return f"It ended as {' '.join(filter(None, (result.status, result.outcome)))}."
    at = f' at step "{error.step}"' if error.step else ""
    return f"It ended as {result.status} {error.code}{at}: {error.message}"


def _differences(capability: Capability, wanted: Values, read: Values) -> Iterator[str]:
    for name, value in wanted.items():
        spec = capability.outputs[name]
        if name not in read:
            yield f'Output "{name}" was not read.'
        elif not same_value(read[name], value, spec):
            shown = "differs" if spec.holds_sensitive else f"is {read[name]!r}, and not {value!r}"
            yield f'Output "{name}" {shown}.'


def junit(suite: str, reports: Sequence[CaseReport]) -> bytes:
    def count(verdict: str) -> str:
        return str(sum(report.verdict == verdict for report in reports))

    totals = {"tests": str(len(reports)), "failures": count("failed"), "skipped": count("skipped")}
    root = ElementTree.Element("testsuite", totals, name=suite)
    for report in reports:
        seconds = f"{(report.result.duration_ms or 0) / 1000:.3f}"
        name, detail = (_NOT_IN_XML.sub("\ufffd", text) for text in (report.name, report.detail))
        case = ElementTree.SubElement(root, "testcase", classname=suite, name=name, time=seconds)
        if report.verdict != "passed":
            tag = "failure" if report.verdict == "failed" else "skipped"
            ElementTree.SubElement(case, tag, message=detail)
        ElementTree.SubElement(case, "system-out").text = f"Evidence: {report.result.evidence}"
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
