"""A home with the agents' own settings in it, and running set-up there."""

import json

from click.testing import CliRunner

from reverie.interfaces.cli.app import command_line
from reverie.interfaces.setup.json_text import JsonText

THEIRS = {
    ".claude.json": '{\n  "numStartups": 3,\n  "mcpServers": {}\n}',
    ".claude/settings.json": json.dumps(
        {"autoMemoryEnabled": True, "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}},
        indent=4,
    ),
    ".codex/config.toml": '# mine\nmodel = "o3"  # why\n\n[mcp_servers.docs]\ncommand = "docs"\n',
    ".gemini/settings.json": '\ufeff{\r\n\t// dark, please\r\n\t"theme": "é"\r\n}\r\n',
    ".config/opencode/opencode.jsonc": '{\n  "model": "x", // fast\n}\n',
    ".cursor/mcp.json": "{}",
}


def invoke(*arguments, answer=None):
    return CliRunner().invoke(command_line, arguments, input=answer)


def as_json(*arguments):
    done = invoke(*arguments, "--json")
    assert done.stdout, done.exception
    return json.loads(done.stdout)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def settings(path):
    return JsonText(path.read_text(encoding="utf-8-sig"), trailing_commas=True).value
