"""Which one-time codes this user's processes have used, for runs that have no fleet to ask."""

import hashlib
import itertools
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from .journal import CodeRequest


def reserve_code(request: CodeRequest) -> int:
    """Each period is a file, which only one process can create."""
    folder = Path(tempfile.gettempdir()) / f"deskhand-codes-{os.getuid()}"
    name = hashlib.sha256(f"{request.seed_id} {request.base_url}".encode()).hexdigest()[:32]
    # With no folder to write to, a login goes on with the code of the moment.
    with suppress(OSError):
        folder.mkdir(mode=0o700, exist_ok=True)
        for used in folder.glob("*.[0-9]*"):
            if int(used.suffix[1:]) < request.earliest - 2:
                used.unlink(missing_ok=True)
        for period in itertools.count(request.earliest):
            with suppress(FileExistsError):
                (folder / f"{name}.{period}").touch(exist_ok=False)
                return period
    return request.earliest
