"""`python -m support.apps NAME` keeps one of the examples' apps running until Ctrl-C."""

import argparse
import signal
from contextlib import suppress

from .adminer import Adminer
from .django_admin import DjangoAdmin
from .dokuwiki import DokuWiki
from .roundup import Roundup
from .sql_ledger import SqlLedger
from .tryton import Tryton
from .wagtail import Wagtail

APPS = {
    app.folder.name: app
    for app in (Roundup, DjangoAdmin, Adminer, Tryton, DokuWiki, SqlLedger, Wagtail)
}

parser = argparse.ArgumentParser(prog="python -m support.apps")
parser.add_argument("name", choices=APPS)
signal.signal(signal.SIGTERM, signal.default_int_handler)
with suppress(KeyboardInterrupt), APPS[parser.parse_args().name]() as app:
    print(f"# Serving at {app.url}; the user is admin.")
    print(f"export {app.password_variable}={app.password} PROFILE={app.profile()}", flush=True)
    signal.pause()
