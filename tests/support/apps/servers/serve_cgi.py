"""Usage: serve_cgi.py FOLDER PORT. Runs the folder's Perl scripts, and serves its styles."""

import mimetypes
import os
import re
import subprocess
import sys
from pathlib import Path

from serial_wsgi import serve

folder, port = Path(sys.argv[1]), int(sys.argv[2])
PASSED_ON = re.compile(r"HTTP_(?!PROXY)|CONTENT_|QUERY_STRING|REQUEST_METHOD|REMOTE_ADDR|SERVER_")


def app(environ, start_response):
    name = environ["PATH_INFO"].removeprefix("/") or "login.pl"
    is_script = re.fullmatch(r"\w+\.pl", name)
    if (
        not (is_script or re.fullmatch(r"(css|images)/[\w.-]+", name))
        or not (folder / name).is_file()
    ):
        start_response("404 Not Found", [])
        return [b""]
    if not is_script:
        start_response("200 OK", [("Content-Type", mimetypes.guess_type(name)[0] or "text/plain")])
        return [(folder / name).read_bytes()]
    env = {key: value for key, value in environ.items() if PASSED_ON.match(key)}
    output = subprocess.run(
        ["perl", "-I.", name],
        cwd=folder,
        env={**env, "PATH": os.environ["PATH"], "SCRIPT_NAME": f"/{name}"},
        input=environ["wsgi.input"].read(),
        stdout=subprocess.PIPE,
    ).stdout
    head, _, body = output.partition(b"\n\n")
    headers = re.findall(r"(?m)^([\w-]+): *(.*)$", head.decode("latin-1"))
    start_response("302 Found" if "Location" in dict(headers) else "200 OK", headers)
    return [body]


serve(app, port)
