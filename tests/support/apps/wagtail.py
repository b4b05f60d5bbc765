import sys

from .launcher import ROOT, SERVERS, Launcher


class Wagtail(Launcher):
    """Wagtail's admin, unchanged, over the page model in `servers/events`. The user is `admin`.

    The page with id 3 is Events. It starts with `past_events` pages below it.
    """

    folder = ROOT / "examples" / "wagtail"
    password_variable = "WAGTAIL_PASSWORD"

    def __init__(self, *, past_events=0, **options):
        super().__init__(**options)
        self._past_events = past_events

    def command(self):
        script = SERVERS / "serve_wagtail.py"
        return [sys.executable, script, self.database, self.port, self._past_events]

    def events(self):
        """Each event's slug, title, date, body as HTML, and whether it is published."""
        return self.query(
            "SELECT id, slug, title, date, body, live FROM events_eventpage"
            " JOIN wagtailcore_page ON id = page_ptr_id ORDER BY id"
        )
