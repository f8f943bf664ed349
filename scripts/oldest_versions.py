"""Run the tests on the oldest versions that pyproject.toml allows. Use Python 3.11; arguments go to pytest.

It covers the default install and the `grpc` and `postgres` extras. The other extras need newer libraries than those.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
TEST_TOOLS = ("pytest", "pytest-xdist", "hypothesis", "py-rattler", "trustme")
# These need no library but Reverie's own and the tools above.
TESTS = ("board", "export", "ingest", "interfaces", "knowledge", "retention", "sources", "store")


def uv(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "uv", "--quiet", "--system-certs", *arguments], cwd=ROOT, check=True)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        environment, pins = Path(folder, "venv"), Path(folder, "pins.txt")
        uv("venv", "--python", sys.executable, environment)
        oldest = ("--resolution", "lowest-direct", "--only-binary", ":all:", "--extra", "grpc", "--extra", "postgres")
        uv("pip", "compile", "--python", environment, *oldest, "pyproject.toml", "--output-file", pins)
        uv("pip", "install", "--python", environment, "--requirements", pins, "--editable", ".", *TEST_TOOLS)
        python = environment / ("Scripts" if os.name == "nt" else "bin") / "python"
        chosen = sys.argv[1:] or ["-m", "slow or not slow", *(f"tests/{name}" for name in TESTS)]
        return subprocess.run([python, "-m", "pytest", *chosen], cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(main())
