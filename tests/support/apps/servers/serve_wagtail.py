"""Usage: serve_wagtail.py DATABASE PORT PAST_EVENTS. Creates DATABASE if it isn't there."""

import os
import secrets
import sys
from datetime import date, timedelta
from pathlib import Path

import django
from django.apps import apps
from django.conf import settings
from django.contrib.staticfiles.handlers import StaticFilesHandler
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from serial_wsgi import serve

WAGTAIL = ["users", "documents", "images", "search", "admin"]
DJANGO = ["auth", "contenttypes", "sessions", "messages", "staticfiles"]

database, port, past_events = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
is_new = not database.exists()
# The model's migration is made anew, beside the database.
(database.parent / "event_migrations").mkdir(exist_ok=True)
(database.parent / "event_migrations" / "__init__.py").touch()
sys.path.append(str(database.parent))
settings.configure(
    SECRET_KEY=secrets.token_hex(32),
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF="events.urls",
    STATIC_URL="/static/",
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    INSTALLED_APPS=[
        "events",
        *(f"wagtail.{part}" for part in WAGTAIL),
        *("wagtail", "modelcluster", "taggit", "django_filters"),
        *(f"django.contrib.{part}" for part in DJANGO),
    ],
    MIGRATION_MODULES={"events": "event_migrations"},
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": database,
            "OPTIONS": {"init_command": "PRAGMA synchronous = OFF"},
        }
    },
    # The default hash takes half a second per login, and this password is thrown away.
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                ]
            },
        }
    ],
    WAGTAIL_SITE_NAME="Events",
    WAGTAILADMIN_BASE_URL=f"http://127.0.0.1:{port}",
    # Both would reach out to the internet.
    WAGTAIL_ENABLE_UPDATE_CHECK=False,
    WAGTAIL_GRAVATAR_PROVIDER_URL=None,
)
django.setup()
if is_new:
    call_command("makemigrations", "events", verbosity=0)
    call_command("migrate", verbosity=0)
    password = os.environ["WAGTAIL_PASSWORD"]
    apps.get_model("auth.User").objects.create_superuser("admin", "", password)
    page, event = apps.get_model("wagtailcore.Page"), apps.get_model("events.EventPage")
    parent = page.objects.get(depth=2).add_child(instance=page(title="Events"))
    for number in range(past_events):
        day = date(2020, 1, 1) + timedelta(weeks=number)
        parent.add_child(instance=event(title=f"Talk {number}", date=day, live=number % 4 > 0))
serve(StaticFilesHandler(get_wsgi_application()), port)
