"""Certificates made during a test, by the openssl program."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

ELLIPTIC = ("ec", "-pkeyopt", "ec_paramgen_curve:P-256")


def openssl(*words):
    return subprocess.run(["openssl", *words], check=True, capture_output=True).stdout


@dataclass
class Identity:
    cert: Path
    key: Path

    @staticmethod
    def make(folder, name, *options, kind=ELLIPTIC, days=2):
        """Self-signed, so that it can be an authority."""
        made = Identity(folder / f"{name}.crt", folder / f"{name}.key")
        files = ["-out", made.cert, "-keyout", made.key]
        subject = ["-subj", f"/CN={name}", "-days", str(days)]
        openssl("req", "-x509", "-nodes", "-newkey", *kind, *subject, *files, *options)
        return made

    def issue(self, name, hosts="IP:127.0.0.1,DNS:localhost", **options):
        """With no hosts, it has only its common name."""
        names = ["-addext", f"subjectAltName={hosts}"] if hosts else []
        signer = ["-CA", self.cert, "-CAkey", self.key]
        return Identity.make(self.cert.parent, name, *signer, *names, **options)

    @property
    def flags(self):
        """The same for the server and the command line."""
        return [f"--tls_cert={self.cert}", f"--tls_key={self.key}"]
