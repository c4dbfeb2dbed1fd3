"""A throw-away PostgreSQL cluster on loopback."""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg

from tests.service.live import free_port


def find_programs():
    """The folder that holds `pg_ctl`: on the path, or where Debian puts it."""
    found = shutil.which("pg_ctl") or max(
        Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=""
    )
    return Path(found).resolve().parent if found else None


class Cluster:
    def __init__(self, syncs=True):
        """Without `syncs`, it still recovers from `crash`, though not from a power cut."""
        self._syncs = syncs
        self._programs = find_programs()
        self._port = free_port()
        self._user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        self._numbers = count()

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="yails-postgres-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-D", "data", "-U", "yails", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k '' -c fsync={self._syncs}"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def crash(self):
        """Stop without a checkpoint, so that the next start has to recover."""
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def new_database(self):
        name = f"test{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def emptied_database(self):
        """The same one each time, which is far quicker than making one and removing its files."""
        self._execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        return self._url("postgres")

    def _url(self, database):
        return f"postgresql://yails@127.0.0.1:{self._port}/{database}"

    def _execute(self, statement):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)
