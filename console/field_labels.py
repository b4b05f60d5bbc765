"""Rewords a message for the console's forms, which have fields where a command has flags."""

import re

_DATE_ORDERS = r"(?:dmy|mdy|ymd)(?: or (?:dmy|mdy|ymd))*"
_ON_THE_RUN_FORM = (
    (rf"[Pp]ass --date-order {_DATE_ORDERS}", "Write it as year, month and day: 2026-04-03"),
    (r"[Pp]ass --decimal point or comma", "Write it with no thousands mark, as in 1234.50"),
)
_PHRASES = (
    (r"([Pp])ass --map (?:COLUMN=INPUT|\"[^\n]*?=[\w.]+\"|'[^\n]*?=[\w.]+')", r"\1ick its column"),
    (rf"([Pp])ass (--date-order) ({_DATE_ORDERS})", r"\1ick \3 under \2"),
    (r"Pass --group-by with each column", "Under --group-by, tick each column"),
    (r"\bPass (?=--)", "Use "),
    (r"\bpass (?=--)", "use "),
    (r"retry \(--retry\)", "--retry"),
    (r"(?<=[0-9a-f]{20} \()business_outcome(?=\))", "the app said no"),
    (r"(?<=[0-9a-f]{20} \()in_doubt(?=\))", "in doubt"),
    (r"(?<=[0-9a-f]{20} \()waiting_(?:operator|approval)(?=\))", "waiting for a person"),
)
_LABELS = {
    "--date-order": "Date order",
    "--decimal": "Decimal mark",
    "--encoding": "Encoding",
    "--group-by": "Rows are one run when they agree in",
    "--key-column": "Never run a row twice, going by",
    "--map": "Renamed columns",
    "--retry": "Retry",
    "--sheet": "Sheet",
    "--skip-invalid": "Leave out rows with faults",
}
_FLAG = re.compile(rf"(?<![\w\"'-])(?:{'|'.join(_LABELS)})(?![\w-])")


def with_field_labels(message: str, *, of_one_run: bool = False) -> str:
    for pattern, words in (*(_ON_THE_RUN_FORM if of_one_run else ()), *_PHRASES):
        message = re.sub(pattern, words, message)
    return _FLAG.sub(lambda flag: f"“{_LABELS[flag[0]]}”", message)


_WHILE_TEACHING = (
    (r"Pass --key to have one learned", "No input was ticked as identifying the record"),
    (r"Name its control with --writes NAME.*", "Teach it again, and mark that click as the write."),
    (r"name (its control|it) with --harmless", "teach it again, and answer “It writes nothing”"),
    (r"Name its seed with --totp-env", "Give the variable that holds its seed"),
    (r"where the run takes place", "on the workers, and restart them"),
    (r" \(--max-\w+\)", ""),
)


def in_teaching_words(message: str) -> str:
    for pattern, words in _WHILE_TEACHING:
        message = re.sub(pattern, words, message)
    return message
