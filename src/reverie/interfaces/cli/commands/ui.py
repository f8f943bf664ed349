import json
import webbrowser
from contextlib import suppress
from threading import Thread

import click

from reverie.interfaces.cli.generated import json_option
from reverie.operations.facade import Memory


@click.command
@click.option("--port", type=click.IntRange(0, 65535), default=0, show_default=True, help="0 takes a free one.")
@click.option("--browser/--no-browser", default=True, help="Open the browser, or only print the link.")
@json_option
def ui(port: int, browser: bool, as_json: bool) -> None:
    """See, question and correct your memory in a browser."""
    from reverie.interfaces.http.server import running
    from reverie.interfaces.http.sign_in import invite

    with Memory() as memory:
        with memory.context.store.connect():  # Migrate, or fail, before the browser opens.
            pass
        with running(memory, port) as (url, token), suppress(KeyboardInterrupt):
            invitation, purpose = invite(url, token), f"Reverie is at {url} until Ctrl+C. To sign in"
            if browser:  # Some browsers' commands return only when their window closes.
                Thread(target=webbrowser.open, args=(invitation.link,), daemon=True).start()
            while True:
                line = json.dumps({"url": url, "link": invitation.link}) if as_json else f"{purpose}: {invitation.link}"
                print(line, flush=True)
                while not invitation.used.wait(0.5):  # On Windows, Ctrl+C does not end a wait.
                    pass
                invitation, purpose = invite(url, token), "Signed in. For another browser"
