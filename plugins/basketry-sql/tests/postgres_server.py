"""A PostgreSQL server of its own for the tests and the benchmark, on the loopback address, with a made-up password."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

PASSWORD = "Zq7!w@x/K9#v%Jm"


def programs():
    """The folder of the server's programs, which Debian keeps off the PATH; None if there is none."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


@contextmanager
def running():
    """Yield the URI of an empty database."""
    with tempfile.TemporaryDirectory() as name, socket.socket() as probe:
        folder = Path(name)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        (folder / "password").write_text(PASSWORD)
        # The server refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs() / program, "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb", "--username=ann", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "-EUTF8", "--locale=C"
        )
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c autovacuum=off"
        run("pg_ctl", "start", "--log=log", f"--options={options}")
        try:
            yield f"postgresql://ann:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
