import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from ..waiting import eventually
from .launcher import ROOT, SERVERS, Launcher

INSTALLED = Path("/usr/share/sql-ledger")
SCHEMA = (
    "Pg-tables",
    "Pg-functions",
    "Default-chart",
    "Mimetype",
    "Pg-indices",
    "Pg-upgrade-3.2.0-3.2.1",
)
VENDORS = ("Acme Supply", "Müller & Söhne", "O'Brien Freight", "Total", "山田商店")
MEMBER = """[admin@books]
name=Administrator
password={password}
charset=UTF-8
dateformat=yyyy-mm-dd
numberformat=1,000.00
dbdriver=Pg
dbname=books
dbuser=ledger
dbconnect=dbi:Pg(pg_enable_utf8=>0):dbname=books;host={socket}
dboptions=set DateStyle to 'ISO'
stylesheet=sql-ledger.css
menuwidth=155
timeout=36000
vclimit=1000

"""


class SqlLedger(Launcher):
    """Debian's SQL-Ledger over a PostgreSQL of its own, with `VENDORS`. The user is `admin`."""

    folder = ROOT / "examples" / "sql_ledger"
    password_variable = "SQL_LEDGER_PASSWORD"
    _postgres = None

    def prepare(self):
        self._start_postgres()
        self._psql("CREATE DATABASE books", database="postgres")
        sql = "\n".join((INSTALLED / "sql" / f"{name}.sql").read_text("latin-1") for name in SCHEMA)
        self._psql(sql.replace("WITH OIDS", "").replace("with oids", ""))
        names = ", ".join("('{}')".format(name.replace("'", "''")) for name in VENDORS)
        self._psql(f"""
            INSERT INTO vendor (name, curr) SELECT column1, 'USD' FROM (VALUES {names}) AS names;
            INSERT INTO address (trans_id) SELECT id FROM vendor;
            INSERT INTO contact (trans_id) SELECT id FROM vendor;""")
        self._copy_app()

    def _copy_app(self):
        """Debian's scripts change to their own folder, so these are copies that stay in `app`."""
        app = self.home / "app"
        for name in ("users", "spool", "templates"):
            (app / name).mkdir(parents=True)
        for name in ("SL", "bin", "css", "images", "locale", "sql", "menu.ini", "VERSION"):
            (app / name).symlink_to(INSTALLED / name)
        for script in INSTALLED.glob("*.pl"):
            source = script.read_bytes().replace(bytes(INSTALLED), bytes(app))
            (app / script.name).write_bytes(source)
        (app / "sql-ledger.conf").write_text('$charset = "UTF-8";\n1;\n')
        crypt = ["perl", "-e", "print crypt(<STDIN>, 'ad')"]
        password = subprocess.check_output(crypt, input=self.password, text=True)
        member = MEMBER.format(password=password, socket=self._cluster)
        (app / "users" / "members").write_text(member)

    def _start_postgres(self):
        self._programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self._cluster = self.home / "postgres"
        self._cluster.mkdir(mode=0o700)
        # PostgreSQL refuses to run as root.
        user = "postgres" if os.geteuid() == 0 else None
        if user:
            self.home.chmod(0o711)
            shutil.chown(self._cluster, user)
        how = {"user": user, "cwd": self._cluster, "stdout": subprocess.DEVNULL}
        options = ["-U", "ledger", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([self._programs / "initdb", "-D", ".", *options], check=True, **how)
        serve = [self._programs / "postgres", "-D", ".", "-F", "-h", "", "-k", self._cluster]
        self._postgres = subprocess.Popen(serve, stderr=subprocess.DEVNULL, **how)
        ready = [self._programs / "pg_isready", "-q", "-h", self._cluster]
        eventually(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL to start")

    def __exit__(self, *_):
        self.stop()
        if self._postgres:
            self._postgres.terminate()
            self._postgres.wait()
        super().__exit__()

    def command(self):
        return [sys.executable, SERVERS / "serve_cgi.py", self.home / "app", self.port]

    def _psql(self, sql, database="books"):
        command = [self._programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-U", "ledger"]
        env = {
            **os.environ,
            "PGCLIENTENCODING": "UTF8",
            "PGOPTIONS": "-c client_min_messages=error",
        }
        return subprocess.check_output(
            [*command, "-h", self._cluster, database], input=sql, encoding="utf-8", env=env
        )

    def query(self, sql):
        """Runs a SELECT on the app's own database. Rows come back as dicts."""
        return json.loads(self._psql(f"SELECT coalesce(json_agg(r), '[]') FROM ({sql}) r"))

    def add_bills(self, count):
        """Writes open bills with no lines to the app's own table, past its server."""
        self._psql(f"""
            INSERT INTO ap
              (invnumber, transdate, vendor_id, amount, netamount, paid, curr, approved)
            SELECT 'OLD-' || n, date '2025-01-01' + n, ids[1 + n % {len(VENDORS)}], n * 1.25,
              n * 1.25, 0, 'USD', true
            FROM generate_series(1, {count}) n, (SELECT array_agg(id) AS ids FROM vendor) v""")

    def close_books(self, day):
        """From now on the app refuses to post anything on or before this day."""
        self._psql(f"""
            DELETE FROM defaults WHERE fldname = 'closedto';
            INSERT INTO defaults (fldname, fldvalue) VALUES ('closedto', '{day:%Y%m%d}')""")

    def bills(self):
        """Each bill's vendor, number, date, total and lines."""
        return self.query("""
            SELECT v.name AS vendor, invnumber AS number, transdate AS date,
              amount::numeric(15, 2)::text AS total,
              (SELECT json_agg(json_build_object('account', accno || '--' || c.description,
                  'amount', (-t.amount)::numeric(15, 2)::text, 'memo', t.memo) ORDER BY t.id)
                FROM acc_trans t JOIN chart c ON c.id = chart_id
                WHERE trans_id = ap.id AND link LIKE '%AP_amount%') AS lines
            FROM ap JOIN vendor v ON v.id = vendor_id ORDER BY ap.id""")
