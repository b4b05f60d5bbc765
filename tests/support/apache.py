"""Debian's Apache on loopback, asking for a login in front of a `Site`."""

import hashlib
import os
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from .apps.launcher import free_port
from .waiting import eventually

USER, PASSWORD = "clerk", "s3cret-canary"
_MODULES = (
    "mpm_event authn_core authn_file authz_core authz_user auth_digest auth_gssapi proxy "
    "proxy_http headers ssl"
)
_GSSAPI = "AuthType GSSAPI\nAuthName app\nGssapiAllowedMech ntlmssp\nGssapiConnectionBound On\n"
LOGINS = {
    "digest": "AuthType Digest\nAuthName app\nAuthUserFile {folder}/digest\nRequire valid-user",
    # With NTLM allowed, the module offers both schemes, so the challenge is cut down to one.
    "ntlm": _GSSAPI + "Require valid-user\nHeader always edit WWW-Authenticate ^Negotiate$ None",
    "negotiate": _GSSAPI + "Require valid-user\nHeader always edit WWW-Authenticate ^NTLM$ None",
    "kerberos": "AuthType GSSAPI\nAuthName app\nGssapiAllowedMech krb5\n"
    "GssapiCredStore keytab:{folder}/keytab\nRequire valid-user",
    "certificate": "SSLVerifyClient require",
}


@contextmanager
def apache(site, login, authority=None, keytab=None):
    """Yields the address. With an `Authority` it speaks TLS."""
    with tempfile.TemporaryDirectory(prefix="deskhand-apache-") as name:
        folder, port = Path(name), free_port()
        folder.chmod(0o755)
        hashed = hashlib.md5(f"{USER}:app:{PASSWORD}".encode()).hexdigest()
        (folder / "digest").write_text(f"{USER}:app:{hashed}\n")
        (folder / "ntlm").write_text(f"OFFICE:{USER}:{PASSWORD}\n")
        (folder / "keytab").write_bytes(keytab.read_bytes() if keytab else b"")
        lines = [
            *(
                f"LoadModule {m}_module /usr/lib/apache2/modules/mod_{m}.so"
                for m in _MODULES.split()
            ),
            f"ServerName 127.0.0.1\nListen 127.0.0.1:{port}\nPidFile pid\nErrorLog error.log",
            "DefaultRuntimeDir .\nStartServers 1",
            "User nobody\nGroup nogroup" if os.getuid() == 0 else "",
            f"ProxyPass / {site.url}/ disablereuse=On",
            f"<Location />\n{LOGINS[login].format(folder=folder)}\n</Location>",
        ]
        if authority:
            authority.server()
            lines.append(
                f"SSLEngine on\nSSLCertificateFile {authority.file.with_name('server.pem')}"
            )
            lines.append(f"SSLCACertificateFile {authority.file}")
        (folder / "httpd.conf").write_text("\n".join(lines) + "\n")
        command = ["/usr/sbin/apache2", "-d", folder, "-f", "httpd.conf", "-DFOREGROUND"]
        environment = {**os.environ, "NTLM_USER_FILE": str(folder / "ntlm")}
        if keytab:
            (folder / "krb5.conf").write_text(Path(os.environ["KRB5_CONFIG"]).read_text())
            environment |= {"KRB5_CONFIG": str(folder / "krb5.conf"), "KRB5RCACHETYPE": "none"}
        # Apache signals its whole process group as it stops.
        process = subprocess.Popen(command, env=environment, start_new_session=True)
        try:
            eventually(lambda: process.poll() is not None or _listens(port), "Apache to start")
            assert process.poll() is None, (folder / "error.log").read_text()
            yield f"{'https' if authority else 'http'}://127.0.0.1:{port}"
        finally:
            process.terminate()
            process.wait()
            print((folder / "error.log").read_text())


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
