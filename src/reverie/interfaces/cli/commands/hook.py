import click

from reverie.interfaces.hooks.entry import run_hook


@click.command
@click.argument("agent", help="claude-code, codex, gemini-cli, opencode, copilot-cli or cursor.")
@click.argument("event", help="The agent's name for it, such as SessionStart or Stop.")
@click.option("--home", help="Reverie's home.")
def hook(agent: str, event: str, home: str | None) -> None:
    """Answer an agent's hook, with its JSON on stdin. `reverie setup` installs these. It always exits 0."""
    run_hook([agent, event, *(["--home", home] if home else [])])
