"""Reverie as users start it."""

import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager

from tests.support.forking import forked_command

REVERIE = [sys.executable, "-m", "reverie"]


def quick_reverie():
    """For a command whose start is not what is tested. Whichever signal ends it, the command gets SIGTERM."""
    return forked_command() if sys.platform == "linux" else REVERIE


def environment_of(memory, **more):
    """The environment in which a process opens the same store as `memory`."""
    database = {"REVERIE_DATABASE_URL": memory.context.store.url} if memory.context.store.url else {}
    return {**os.environ, "REVERIE_HOME": str(memory.home), **database, **more}


def run_cli(memory, *arguments, cwd=None, stdin=None, check=True, **variables):
    done = subprocess.run(
        [*quick_reverie(), *map(str, arguments)],
        env=environment_of(memory, **variables),
        cwd=cwd or os.environ["HOME"],
        input=stdin or "",
        capture_output=True,
        encoding="utf-8",
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def cli_json(memory, *arguments, **options):
    return json.loads(run_cli(memory, *arguments, "--json", **options).stdout)


@asynccontextmanager
async def mcp_client(memory, *arguments, cwd=None, program=None, **variables):
    from mcp import Client, StdioServerParameters, stdio_client

    command, *words = program or quick_reverie()
    server = StdioServerParameters(
        command=command,
        args=[*words, "mcp", *arguments],
        env=environment_of(memory, **variables),
        cwd=cwd or os.environ["HOME"],
    )
    # By default the log goes to whatever stood in for stderr when `mcp` was first imported.
    async with Client(stdio_client(server, errlog=sys.__stderr__)) as client:
        yield client
