"""Sensitive values that an app echoes in its own way, in text and in pictures."""

from pathlib import Path

import pytest

from deskhand.capabilities.redaction import Redactor
from deskhand.surfaces.protocol import Mask
from support.steps import click, fill, form, read

MONOSPACE = "<style>*{font:20px monospace;caret-color:transparent}</style>"


def evidence(result, pattern):
    return [path.read_bytes() for path in sorted(Path(result.evidence).glob(pattern))]


@pytest.mark.parametrize(
    ("value", "echo"),
    [
        ("912-34-567#", "91234567#"),
        ("91234567#", "(912) 34\u2011567#"),
        ("GB82WEST1234569876543#", "gb82 west 1234 5698 7654 3#"),
        ("GB82 WEST 1234 569#", "<b>GB82</b>-<i>WEST</i>-1234-569#"),
        ("471#", "<table><tr><td>PIN<td>47-1#<td>set</table>"),
        ("O'Neil & Zoë #", "ONEIL ZOE #"),
        ("p(a)s\\s*[#]+", "p(a)s\\s*[#]+"),
        ("91234567#", "<input type=button value='912-34-567#'>"),
    ],
)
async def test_a_picture_hides_a_value_however_it_is_regrouped(drive, site, value, echo):
    driver, masked, bare = await drive(site.url), [], []
    for digit in "28":
        site.pages[f"/{digit}"] = f"{MONOSPACE}Shown: {echo.replace('#', digit)}"
        await driver.goto(f"/{digit}")
        redactor = Redactor()
        redactor.add(value.replace("#", digit))
        masked.append((await driver.surface.capture(Mask(redactor.spellings))).png)
        bare.append((await driver.surface.capture(Mask())).png)
    assert masked[0] == masked[1]
    assert bare[0] != bare[1]


async def test_an_iban_echoed_in_groups_is_in_no_result_and_no_evidence(replay_with, site):
    site.pages["/"] = form("/save", "Check", "<label>IBAN <input name=iban></label>")
    site.pages["/save"] = "No account GB82 WEST 1234 5698 7654 32 is known"
    steps = [fill("IBAN", "{iban}"), click("Check", "Valid", timeout_s=1)]
    capability = {"inputs": {"iban": {"sensitive": True}}, "steps": steps}
    result = await replay_with(capability, site.url, {"iban": "GB82WEST12345698765432"})
    assert "No account [redacted] is known" in result.error.observed
    assert b"WEST" not in b"".join(evidence(result, "*.json*"))


@pytest.mark.parametrize("expect", ["Member", "Member SSN"], ids=["at the read", "before it"])
async def test_a_sensitive_output_whose_label_changed_is_shown_nowhere(replay_with, site, expect):
    site.pages["/"] = MONOSPACE + form("/save", "Open")
    steps = [click("Open", expect, timeout_s=2), read("SSN", "ssn", timeout_s=1)]
    capability = {"outputs": {"ssn": {"sensitive": True}}, "steps": steps}
    pictures = []
    for number in ("912-34-5678", "345-67-1290"):
        site.pages["/save"] = f"{MONOSPACE}Member <table><tr><td>Tax id<td>{number}</table>"
        result = await replay_with(capability, site.url, screenshot_each_step=True)
        assert result.status == "failure" and result.error.screenshot
        assert number not in result.model_dump_json()
        assert number.encode() not in b"".join(evidence(result, "*.json*"))
        pictures.append(evidence(result, "*.png"))
    assert pictures[0] == pictures[1]


async def test_a_picture_stays_readable_around_a_sensitive_output_that_is_found(replay_with, site):
    site.pages["/"] = form("/save", "Open")
    steps = [click("Open", "Member"), read("SSN", "ssn")]
    capability = {"outputs": {"ssn": {"sensitive": True}}, "steps": steps}
    pictures = []
    for name in ("Ann", "Bob"):
        site.pages["/save"] = f"Member {name}<table><tr><td>SSN<td>912-34-5678</table>"
        result = await replay_with(capability, site.url, screenshot_each_step=True)
        pictures.append(evidence(result, "01-*.png"))
    assert pictures[0] != pictures[1]
