"""Reverie as users start it."""

import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager

from tests.support.forking import can_fork, run_forked

REVERIE = [sys.executable, "-m", "reverie"]


def environment_of(memory, **more):
    """The environment in which a process opens the same store as `memory`."""
    database = {"REVERIE_DATABASE_URL": memory.context.store.url} if memory.context.store.url else {}
    return {**os.environ, "REVERIE_HOME": str(memory.home), **database, **more}


def run_cli(memory, *arguments, cwd=None, stdin=None, check=True, **variables):
    arguments, environment = list(map(str, arguments)), environment_of(memory, **variables)
    cwd, stdin = cwd or os.environ["HOME"], stdin or ""
    if can_fork() and not variables:  # A test that sets variables may be about how Python starts.
        done = run_forked(arguments, environment, cwd, stdin)
    else:
        done = subprocess.run(
            [*REVERIE, *arguments], env=environment, cwd=cwd, input=stdin, capture_output=True, encoding="utf-8"
        )
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def cli_json(memory, *arguments, **options):
    return json.loads(run_cli(memory, *arguments, "--json", **options).stdout)


@asynccontextmanager
async def mcp_client(memory, *arguments, cwd=None, **variables):
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(
        command=REVERIE[0],
        args=[*REVERIE[1:], "mcp", *arguments],
        env=environment_of(memory, **variables),
        cwd=cwd or os.environ["HOME"],
    )
    async with Client(server) as client:
        yield client
