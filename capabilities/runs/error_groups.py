"""Error codes, grouped by what can be done about them."""

from .result import ErrorCode

TRANSIENT: tuple[ErrorCode, ...] = ("app_unreachable", "surface_lost", "login_failed")
"""Another attempt, in a new session, may well succeed."""

INTERRUPTS_A_WRITE: tuple[ErrorCode, ...] = (*TRANSIENT, "session_expired", "timeout", "app_error")
"""After a write, these are worth a new session in which to look at it and go on."""

TARGET_PROBLEMS: tuple[ErrorCode, ...] = ("target_not_found", "target_ambiguous", "target_blocked")

UNEXPECTED_SCREEN: tuple[ErrorCode, ...] = (*TARGET_PROBLEMS, "expectation_failed")
"""The screen is not what a step was written for, so an operator or a repair may help."""
