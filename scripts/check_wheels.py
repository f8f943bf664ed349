"""Check that the default install resolves from wheels alone, on each supported platform and Python."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

PLATFORMS = (
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
)
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
OLDEST_MACOS = "13.0"
PROJECT = Path(__file__).parents[1] / "pyproject.toml"


def fault(platform: str, python: str) -> str | None:
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--system-certs", "--only-binary", ":all:"]
    command += ["--python", sys.executable, "--no-python-downloads"]  # Resolving needs no Python of that version.
    done = subprocess.run(
        [*command, "--python-platform", platform, "--python-version", python, PROJECT],
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        return done.stderr.strip()[-1000:]
    has_no_runtime = "darwin" in platform and python == "3.14"
    return None if has_no_runtime or "onnxruntime==" in done.stdout else "onnxruntime is left out"


def main() -> int:
    targets = list(product(PLATFORMS, PYTHONS))
    with ThreadPoolExecutor(4) as threads:
        faults = list(threads.map(lambda target: fault(*target), targets))
    for (platform, python), found in zip(targets, faults, strict=True):
        print(f"{platform}, Python {python}: {found or 'resolves'}")
    return int(any(faults))


if __name__ == "__main__":
    sys.exit(main())
