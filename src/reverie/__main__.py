"""The `reverie` command."""

import gc
import os
import sys


def main() -> None:
    try:
        _run()
    except KeyboardInterrupt:  # This covers Ctrl+C while the libraries load. Later, the command line handles it.
        sys.exit(130)


def _run() -> None:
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
    # Matrices here are small, and idle BLAS threads spin on the cores that other work needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Sparing them the collector saves a fifth of a short command's time.
    gc.disable()
    from reverie.interfaces.cli.app import run

    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    try:
        run()
    finally:
        gc.freeze()  # The interpreter would otherwise search every object for cycles as it exits.


def _open_closed_streams() -> None:
    """A scheduler may start a program without some. In this order, each takes its own descriptor."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115


if __name__ == "__main__":
    main()
