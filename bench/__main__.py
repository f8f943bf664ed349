"""Runs each suite in a process of its own, so that it neither stops the others nor leaves them its memory and stores.

Loading stores takes longer than timing them, and needs no quiet. So the suites with `STARTS_UNTIMED` start together,
and each waits in `Bench.start_timing` until it has the machine to itself. The others then run one by one.
"""

import argparse
import pkgutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from bench import suites
from bench.harness import DATABASES, Bench, report


def suite_named(name):
    return import_module(f"bench.suites.{name}")


def run_one(name, databases, scale, lock):
    suite, start = suite_named(name), time.monotonic()
    print(f"\n## {suite.__doc__.splitlines()[0]}", flush=True)
    try:
        with Bench(databases, scale, lock) as bench:
            suite.run(bench)
    finally:
        report(f"`{name}` ended after", f"{time.monotonic() - start:.0f} s")


def run_each(names, flags):
    def command(name):
        return [sys.executable, "-m", "bench", name, *flags]

    def run_beside_others(name):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run([*command(name), "--lock", lock.name], **output)
        print(done.stdout, end="", flush=True)
        return done.returncode

    start = time.monotonic()
    together = [name for name in names if getattr(suite_named(name), "STARTS_UNTIMED", False)]
    with tempfile.NamedTemporaryFile(prefix="reverie-bench-") as lock, ThreadPoolExecutor(len(names)) as threads:
        statuses = dict(zip(together, threads.map(run_beside_others, together), strict=True))
    statuses |= {name: subprocess.run(command(name)).returncode for name in names if name not in together}
    print(f"\n{len(names)} suites took {(time.monotonic() - start) / 60:.0f} minutes.", flush=True)
    if failed := [name for name, status in statuses.items() if status]:
        sys.exit(f"These failed: {', '.join(failed)}")


known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
parser = argparse.ArgumentParser(prog="python -m bench")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}; by default, all")
parser.add_argument("--database", choices=DATABASES, help="only this one")
parser.add_argument("--scale", type=float, default=1, help="a share of the stated sizes, for a quick look")
parser.add_argument("--lock", help=argparse.SUPPRESS)
options = parser.parse_args()
if unknown := set(options.names) - set(known):
    parser.error(f"no benchmark is named {', '.join(unknown)}")

if len(options.names) == 1:
    run_one(options.names[0], [options.database] if options.database else DATABASES, options.scale, options.lock)
else:
    only = ["--database", options.database] if options.database else []
    run_each(options.names or known, ["--scale", str(options.scale), *only])
