"""The one reader of a batch's rows, and the writer of its results.

Start at `read_sheet` in `sheet.py`. `sources.py` detects the format, `headers.py` finds the header,
`layout.py` maps columns to inputs, and `writing.py` writes the results.
"""

from .options import SheetOptions, Upload
from .sheet import Sheet, read_sheet
from .spool import SpooledRun
from .writing import OutputFormat, check_destination, write_results

__all__ = [
    "OutputFormat",
    "Sheet",
    "SheetOptions",
    "SpooledRun",
    "Upload",
    "check_destination",
    "read_sheet",
    "write_results",
]  # fmt: skip
