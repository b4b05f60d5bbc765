"""One form, written in Tk, Qt, Swing and Win32. Each logs what it was given."""

import os
import secrets
import subprocess
from pathlib import Path

from ...waiting import eventually

HERE = Path(__file__).parent


class ToolkitForm:
    def __init__(self, screen, toolkit, *, accessible=False):
        self.screen = screen
        self._log = screen.home / f"{secrets.token_hex(4)}.log"
        self._log.touch()
        self._wine_env = None
        command, env = getattr(self, f"_{toolkit}")(accessible)
        self._process = screen.start([*command, self._log], env)
        eventually(lambda: screen.active_title() == "Form", "the form", 200)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.screen.stop(self._process)
        if self._wine_env:
            # The server of this form's own prefix, which leaves the process group.
            subprocess.run(["wineserver", "-k"], env={**os.environ, **self._wine_env})
        eventually(lambda: self.screen.active_title() != "Form", "the form to close")

    def got(self, kind):
        lines = (line.split("\t") for line in self._log.read_text().split("\n")[:-1])
        return [fields for first, *fields in lines if first == kind]

    def _tk(self, _):
        return ["wish", HERE / "form.tcl"], {}

    def _qt(self, accessible):
        env = {"QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1"}
        no_bus = {"DBUS_SESSION_BUS_ADDRESS": "disabled:", "AT_SPI_BUS_ADDRESS": "disabled:"}
        return ["/usr/bin/python3", HERE / "form_qt.py"], env if accessible else no_bus

    def _swing(self, accessible):
        bridge = "org.GNOME.Accessibility.AtkWrapper" if accessible else ""
        options = ["-XX:TieredStopAtLevel=1", "-cp", "/usr/share/java/java-atk-wrapper.jar"]
        options.append(f"-Djavax.accessibility.assistive_technologies={bridge}")
        return ["java", *options, HERE / "Form.java"], {}

    def _wine(self, _):
        program = self.screen.home / "form.exe"
        build = ["x86_64-w64-mingw32-gcc", "-municode", HERE / "form.c", "-lgdi32", "-o", program]
        subprocess.run(build, check=True)
        self._wine_env = {
            "WINEPREFIX": str(self.screen.home / "wine"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml=",
        }
        return ["wine", program], self._wine_env
