import re
import subprocess
from pathlib import Path

from .launcher import ROOT, Launcher

INSTALLED = Path("/usr/share/dokuwiki")
DATA_FOLDERS = "attic cache index locks log media media_attic media_meta meta pages tmp"


class DokuWiki(Launcher):
    """Debian's DokuWiki on PHP's own server, with its own users and data. The user is `admin`."""

    folder = ROOT / "examples" / "dokuwiki"
    password_variable = "DOKUWIKI_PASSWORD"
    database_name = "conf/users.auth.php"

    def prepare(self):
        conf, data = self.database.parent, self.home / "data"
        for folder in (conf, *(data / name for name in DATA_FOLDERS.split())):
            folder.mkdir(parents=True)
        settings = {"useacl": 1, "superuser": "@admin", "updatecheck": 0, "dnslookups": 0}
        lines = (f"$conf['{k}'] = '{v}';\n" for k, v in {**settings, "savedir": data}.items())
        (conf / "local.php").write_text(f"<?php\n{''.join(lines)}")
        (conf / "acl.auth.php").write_text("* @ALL 0\n* @user 8\n")
        (self.home / "prepend.php").write_text(f"<?php define('DOKU_CONF', '{conf}/');")
        # The lowest cost, since DokuWiki checks the password on every request.
        code = "echo password_hash(fgets(STDIN), PASSWORD_BCRYPT, ['cost' => 4]);"
        self._hash = subprocess.check_output(["php", "-r", code], input=self.password, text=True)
        self.add_user("admin", "Administrator", "admin@example.test", "admin,user")

    def command(self):
        settings = {"session.save_path": self.home, "auto_prepend_file": self.home / "prepend.php"}
        options = [f"-d{name}={value}" for name, value in settings.items()]
        return ["php", *options, "-S", f"127.0.0.1:{self.port}", "-t", INSTALLED]

    def add_user(self, login: str, name: str, mail: str, groups: str = "user"):
        """Writes to the app's own file, past its server."""
        with self.database.open("a", encoding="utf-8") as file:
            file.write(f"{login}:{self._hash}:{name}:{mail}:{groups}\n")

    def users(self) -> list[dict[str, str]]:
        """Each user's login, name, mail and groups, in the order in which they were added."""
        users = []
        for line in self.database.read_text(encoding="utf-8").splitlines():
            cells = [re.sub(r"\\(.)", r"\1", cell) for cell in re.split(r"(?<!\\):", line)]
            login, _, name, mail, groups = cells
            users.append({"login": login, "name": name, "mail": mail, "groups": groups})
        return users
