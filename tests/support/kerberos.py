"""MIT's key server on loopback, for a realm with one user and one web server."""

import os
import subprocess
from contextlib import contextmanager

from .apps.launcher import free_port
from .waiting import eventually

REALM = "OFFICE.TEST"
NO_LOOKUPS = """[libdefaults]
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
rdns = false
qualify_shortname = ""
"""
_REALM = """default_realm = {realm}
[realms]
{realm} = {{
  kdc = 127.0.0.1:{port}
  kdc_listen = 127.0.0.1:{port}
  kdc_tcp_listen = 127.0.0.1:{port}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
[logging]
kdc = FILE:{folder}/kdc.log
"""


@contextmanager
def key_server(config, user, password):
    """Writes the realm into `config`, which `KRB5_CONFIG` names. Yields the web server's keytab."""
    folder = config.parent
    config.write_text(NO_LOOKUPS + _REALM.format(realm=REALM, port=free_port(), folder=folder))
    # Named by both variables, the file would be read twice, and each line be logged twice.
    env = {**os.environ, "KRB5_KDC_PROFILE": str(config), "KRB5_CONFIG": os.devnull}
    keytab, log = folder / "http.keytab", folder / "kdc.log"
    for command in (
        ["/usr/sbin/kdb5_util", "create", "-s", "-P", "master"],
        ["/usr/sbin/kadmin.local", "addprinc", "+requires_preauth", "-pw", password, user],
        ["/usr/sbin/kadmin.local", "addprinc", "-randkey", "HTTP/127.0.0.1"],
        ["/usr/sbin/kadmin.local", "ktadd", "-k", keytab, "HTTP/127.0.0.1"],
    ):
        subprocess.run(command, env=env, check=True)
    process = subprocess.Popen(["/usr/sbin/krb5kdc", "-n"], env=env)
    try:
        eventually(lambda: log.exists() and "commencing" in log.read_text(), "the key server")
        yield keytab
    finally:
        process.terminate()
        process.wait()
