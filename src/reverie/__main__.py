"""The `reverie` command."""

import atexit
import gc
import os
import sys
from contextlib import suppress


def main() -> None:
    try:
        _run()
    except KeyboardInterrupt:  # This covers Ctrl+C while the libraries load. Later, the command line handles it.
        sys.exit(130)


def _run() -> None:
    # Matrices here are small, and idle BLAS threads spin on the cores that other work needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Sparing them the collector saves a fifth of a short command's time.
    gc.disable()
    if sys.argv[1:2] == ["hook"] and sys.argv[2:] != ["--help"]:
        # A hook has no time to load the command line, whose parser would also exit 2 and so block the agent.
        from reverie.interfaces.hooks.entry import run_hook

        run_hook(sys.argv[2:])
    _open_closed_streams()
    if sys.argv[1:2] == ["mcp"] and not {"-h", "--help"} & set(sys.argv):
        if os.environ.get("REVERIE_DIGESTING"):
            sys.exit("reverie: an agent that Reverie runs as a model gets no tools.")
        # The handshake is answered while the libraries load.
        from reverie.interfaces.mcp.wire import Wire

        Wire.of_process(sys.argv[2:])
    exits: list[SystemExit] = []
    atexit.register(_leave_at_once, exits)  # It is registered before the libraries' handlers, so it runs after them.
    from reverie.interfaces.cli.app import run

    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    try:
        run()
    except SystemExit as ending:
        exits.append(ending)
        raise


def _leave_at_once(exits: list[SystemExit]) -> None:
    """Exit before the interpreter frees every module, which takes as long as a search."""
    if exits and isinstance(status := exits[0].code, int):
        with suppress(OSError, ValueError):  # The interpreter then reports what could not be written.
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)


def _open_closed_streams() -> None:
    """A scheduler may close a standard stream. Opened in this order, each gets its usual descriptor."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115


if __name__ == "__main__":
    main()
