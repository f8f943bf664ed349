"""A real PostgreSQL with pgvector, installed from conda-forge on first use and run on loopback."""

import asyncio
import getpass
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
from filelock import FileLock

PACKAGES = ["postgresql 18.*", "pgvector 0.8.*"]
AS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0

_AS_DEPLOYED = "shared_buffers = 1GB\n"
# Making or dropping a database walks every buffer, and forces a checkpoint.
_THROWAWAY = "fsync = off\nfull_page_writes = off\nshared_buffers = 32MB\nautovacuum = off\njit = off\n"


def lasting_cache():
    """Outside the home, so that the user `nobody` can run what is in it."""
    folder = Path(os.environ.get("REVERIE_TEST_CACHE") or Path(tempfile.gettempdir(), f"reverie-{getpass.getuser()}"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def installed_programs():
    prefix = lasting_cache() / "postgres"
    with FileLock(f"{prefix}.lock"):
        if not (prefix / "complete").exists():
            import rattler

            async def install():
                gateway = rattler.Gateway(cache_dir=lasting_cache() / "index")
                machine = rattler.VirtualPackage.detect()
                records = await rattler.solve(["conda-forge"], PACKAGES, gateway=gateway, virtual_packages=machine)
                await rattler.install(records, prefix, cache_dir=lasting_cache() / "packages", show_progress=False)

            try:
                asyncio.run(install())
            except Exception as error:
                raise RuntimeError(f"Could not install PostgreSQL and pgvector from conda-forge: {error}") from error
            (prefix / "complete").touch()
    return prefix / ("Library/bin" if os.name == "nt" else "bin")


class Postgres:
    def __init__(self, *, durable=False):
        self.programs = installed_programs()
        self.folder = Path(tempfile.mkdtemp(prefix="reverie-postgres-"))
        self.port = free_port()
        if AS_ROOT:
            shutil.chown(self.folder, "nobody")
        self._password = secrets.token_hex(12)
        (self.folder / "password").write_text(self._password)
        login = ["-U", "reverie", "-A", "password", "--pwfile=password"]
        cheap_hashing = [] if durable else ["-c", "scram_iterations=1"]  # Tests connect thousands of times.
        self._run("initdb", "-E", "UTF8", "--no-locale", "--no-sync", *login, *cheap_hashing)
        with (self.folder / "data/postgresql.conf").open("a") as settings:
            settings.write(f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n")
            settings.write("max_connections = 200\n" + (_AS_DEPLOYED if durable else _THROWAWAY))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", "log")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "-w", "-m", mode)

    def url(self, database):
        return f"postgresql://reverie:{self._password}@127.0.0.1:{self.port}/{database}"

    def create_database(self, template="template0"):
        name = f"test_{secrets.token_hex(6)}"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
        return name

    def drop_database(self, name):
        self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments):
        # PostgreSQL refuses to run as root.
        said = self.folder / "output"  # Not a pipe, which on Windows the server would inherit and hold open.
        with said.open("w") as output:
            done = subprocess.run(
                [self.programs / program, "-D", self.folder / "data", *arguments],
                cwd=self.folder,
                user="nobody" if AS_ROOT else None,
                stdout=output,
                stderr=output,
            )
        if done.returncode:
            reasons = "".join(path.read_text() for path in (said, self.folder / "log") if path.exists())
            raise RuntimeError(f"PostgreSQL's {program} failed: {reasons}")
