"""pyautogui, imported without its side effects."""

import importlib
import io
import os
import sys
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from ....capabilities.errors import UsageError


@cache
def autogui() -> Any:
    # Its helper window is of no use here, and ends the process where tkinter is missing.
    sys.modules.setdefault("mouseinfo", ModuleType("mouseinfo"))
    # An X server may ask for no cookie. Xlib still wants their file, and warns on standard output.
    if not Path(os.environ.get("XAUTHORITY") or Path.home() / ".Xauthority").exists():
        os.environ["XAUTHORITY"] = os.devnull
    try:
        with redirect_stdout(io.StringIO()):
            module: Any = importlib.import_module("pyautogui")
    except ImportError:
        raise
    except Exception as error:
        raise UsageError(
            f"The screen can't be opened ({type(error).__name__}: {error}). "
            "On X11, check DISPLAY and XAUTHORITY."
        ) from None
    module.PAUSE = 0
    # The abort corners are checked between gestures instead, so that no key is left held down.
    module.FAILSAFE = False
    return module
