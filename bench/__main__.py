import argparse
import pkgutil
import subprocess
import sys
import time
from importlib import import_module

from bench import suites
from bench.harness import DATABASES, Bench, report


def run_one(name, databases, scale):
    suite, start = import_module(f"bench.suites.{name}"), time.monotonic()
    print(f"\n## {suite.__doc__.splitlines()[0]}", flush=True)
    try:
        with Bench(databases, scale) as bench:
            suite.run(bench)
    finally:
        report(f"`{name}` took", f"{time.monotonic() - start:.0f} s")


def run_each(names, flags):
    """Each has a process of its own, so that it neither stops the others nor leaves them its memory and stores."""
    start = time.monotonic()
    failed = [name for name in names if subprocess.run([sys.executable, "-m", "bench", name, *flags]).returncode]
    print(f"\n{len(names)} suites took {(time.monotonic() - start) / 60:.0f} minutes.", flush=True)
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")


known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
parser = argparse.ArgumentParser(prog="python -m bench")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}; by default, all")
parser.add_argument("--database", choices=DATABASES, help="only this one")
parser.add_argument("--scale", type=float, default=1, help="a share of the stated sizes, for a quick look")
options = parser.parse_args()
if unknown := set(options.names) - set(known):
    parser.error(f"no benchmark is named {', '.join(unknown)}")

if len(options.names) == 1:
    run_one(options.names[0], [options.database] if options.database else DATABASES, options.scale)
else:
    only = ["--database", options.database] if options.database else []
    run_each(options.names or known, ["--scale", str(options.scale), *only])
