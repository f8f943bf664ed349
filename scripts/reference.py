"""Write the generated pages of docs/reference, and the methods of `Memory`: `python scripts/reference.py`."""

import ast
import inspect
import json
import pkgutil
import subprocess
import sys
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import msgspec
from msgspec import inspect as shapes
from sqlalchemy import Table

from reverie import operations
from reverie.config import Config
from reverie.interfaces.schemas import compact_schema
from reverie.operations.registry import NOTES_HEADING, OPERATIONS
from reverie.rem.rules.filters import FILTERS
from reverie.rem.rules.table import RULES
from reverie.store import schema as store_schema

PAGES = Path(__file__).parents[1] / "docs/reference"
METHODS = Path(__file__).parents[1] / "src/reverie/operations/methods.py"
CATALOG = METHODS.with_name("catalog.py")
WARNING = "<!-- Written by scripts/reference.py. Change the code, not this page. -->"
OPERATIONS_OPENING = """Each operation is a method of `Memory`, an argument to `reverie call`, and, unless it is local,
`POST /api/NAME`. One in a toolset is also an MCP tool: `reverie mcp` offers the default ones, and `--tools` adds
toolsets. `?` marks an optional argument.

Times are ISO 8601 in UTC. `since` and `until` also take `yesterday`, `last week`, or an age such as `12h` or `7d`.
A date or time without a zone, and a `day` in a result, are local: they follow `TZ`, or the `timezone` that every
operation takes, such as `America/Los_Angeles` or `+05:30`.
"""
SETTINGS_OPENING = """Reverie needs no settings. They go in `reverie.toml` in its home, and an unknown key or a bad
value is refused by name. Servers, workers and the web UI follow edits to the file, and keep their earlier settings
while it has a mistake. A `Memory` in your own program reads it once.

| Variable | Meaning |
|---|---|
| `REVERIE_HOME` | By default `reverie` in `~/.local/share`, `~/Library/Application Support` or `%LOCALAPPDATA%` |
| `REVERIE_DATABASE_URL` | `postgresql://…` selects PostgreSQL. It needs the `postgres` extra and pgvector 0.7+ |
| `REVERIE_TOKEN` | The token that `reverie join` uses, in place of asking |
| `REVERIE_ALLOWED_HOSTS` | The names by which clients reach `reverie serve`, with spaces between |
| `REVERIE_MASKING_KEY` | A long random secret, the same for servers that share a store, with which repeats are masked |
| `REVERIE_HOOK_SECONDS` | How long a hook may take: 4.5 by default. The agents are told to allow 10 |
| `REVERIE_OFF` | `1` in an agent's environment [keeps that session out](../guides/agents.md#keeping-a-session-out) |
| `HF_HOME` | Where the embedding models are cached |
"""
PATTERNS_OPENING = """Without a model, a sentence becomes a note if it matches a pattern and no filter stops it. The
note is the speaker's own sentence, with the next one if that gives the reason. `reverie rem explain TEXT` says what a
text would give. The patterns read English, and the explicit ones also Chinese. A hedged statement becomes a guess,
unless its pattern is explicit.

Some wording proves too little by itself, and counts only on the occasion that the table names. It gives a guess,
never a rule. Of those guesses, a briefing has up to four repeated requests, and two corrections from the last three
days. A bug that the assistant diagnosed is briefed for three days too, or for longer if it names its fix, a
product or a command.
"""
CATALOG_OPENING = '''"""Where each operation is declared. scripts/reference.py writes this file."""

from typing import NamedTuple


class Entry(NamedTuple):
    module: str
    command: str


CATALOG = {'''
SECTIONS = {
    "memory": "Toolset `memory`",
    "graph": "Toolset `graph`",
    "board": "Toolset `board`",
    "operations": "Toolset `operations`",
    None: "Never MCP tools",
}


def kind_of(schema):
    if "enum" in schema:
        return " or ".join(f"`{value}`" for value in schema["enum"])
    if "anyOf" in schema:
        return " or ".join(map(kind_of, schema["anyOf"]))
    if schema.get("type") == "array":
        return f"list of {kind_of(schema.get('items') or {})}"
    if "properties" in schema:
        return f"{{{', '.join(names_in(schema))}}}"
    return schema.get("type", "any")


def names_in(schema):
    return [f"`{name}`" + "?" * (name not in schema.get("required", ())) for name in schema["properties"]]


def entry(operation):
    facts = [f"`reverie {operation.command}`"] if operation.command else []
    facts.append(f"role `{operation.role}`")
    if operation.permission:
        facts.append(f"flag `{operation.permission}`")
    if operation.default_tool:
        facts.append("default MCP tool")
    if operation.local_only:
        facts.append("local")
    yield f"### {operation.name}\n\n{operation.description}\n\n{' · '.join(facts)}\n"
    schema = compact_schema(operation)
    for name, argument in zip(names_in(schema), schema["properties"].values(), strict=True):
        default = f", by default `{json.dumps(argument['default'])}`" if "default" in argument else ""
        yield f"- {name}: {kind_of(argument)}{default}. {argument.get('description', '')}".rstrip()
    result = ", ".join(f"`{field.encode_name}`" for field in msgspec.structs.fields(operation.result_type))
    yield f"- Returns {result}.\n"
    if notes := inspect.getdoc(operation.function).partition(NOTES_HEADING)[2]:
        yield f"Notes:\n\n{notes}\n"


def operations_page():
    yield OPERATIONS_OPENING
    for toolset, title in SECTIONS.items():
        yield f"## {title}\n"
        for _, operation in sorted(OPERATIONS.declared.items()):
            if operation.toolset == toolset:
                yield from entry(operation)


def settings_page():
    yield SETTINGS_OPENING
    for name, section in sections_of(shapes.type_info(Config)):
        described = described_keys(section.cls)
        yield f"## [{name}]\n\n{inspect.getdoc(section.cls)}\n"
        rows = [
            (f"`{field.name}`", default_of(field), f"{described[field.name]} {allowed(field.type)}".strip())
            for field in section.fields
        ]
        yield table(["Key", "Default", "Meaning"], rows)


def sections_of(parent, prefix=""):
    for field in parent.fields:
        if isinstance(field.type.fields[0].type, shapes.StructType):
            yield from sections_of(field.type, f"{prefix}{field.encode_name}.")
        else:
            yield prefix + field.encode_name, field.type


def described_keys(section):
    """The docstring under each key. Python keeps none of them, so they are read from the source."""
    (declared,) = ast.parse(inspect.getsource(section)).body
    return {
        key.target.id: " ".join(text.value.value.split())
        for key, text in pairwise(declared.body)
        if isinstance(key, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def default_of(field):
    value = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
    return "Unset" if value is None else f"`{json.dumps(value)}`"


def allowed(shape):
    if isinstance(shape, shapes.UnionType):
        return allowed(shape.types[0])
    if isinstance(shape, shapes.LiteralType):
        return f"One of {', '.join(f'`{value}`' for value in shape.values)}."
    if isinstance(shape, shapes.IntType) and shape.le:
        return f"From {shape.ge:,} to {shape.le:,}."
    return ""


def terms_of(rule):
    if rule.must_reverse:
        return "Only if it disagrees with a note that holds"
    if rule.occasion is None:
        return "Explicit" if rule.explicit else ""
    despite = ", ".join(f"`{name}`" for name in rule.despite)
    return f"Only {rule.occasion.value}" + (f". Not stopped by {despite}" if despite else "")


def patterns_page():
    yield PATTERNS_OPENING
    rules = [(f"`{rule.name}`", rule.speaker, rule.example, f"`{rule.type}`", terms_of(rule)) for rule in RULES]
    yield table(["Pattern", "Said by", "Example", "Gives", "Terms"], rules)
    filters = [(f"`{stop.name}`", stop.speaker or "either", stop.reason, yes(not stop.is_noise)) for stop in FILTERS]
    yield table(["Filter", "Said by", "Why it stops a sentence", "Stops explicit ones"], filters)


def yes(holds):
    return "Yes" if holds else ""


def tables_page():
    rows = []
    for found in pkgutil.iter_modules(store_schema.__path__):
        module = import_module(f"{store_schema.__name__}.{found.name}")
        source = inspect.getsource(module)
        tables = [value for value in vars(module).values() if isinstance(value, Table)]
        if names := [f"`{table.name}`" for table in tables if f'"{table.name}"' in source]:
            rows.append((", ".join(names), inspect.getdoc(module).partition("\n")[0]))
    yield "`src/reverie/store/schema` defines each column.\n"
    yield table(["Tables", "Hold"], rows)
    yield "## Encodings\n"
    yield inspect.getdoc(store_schema).partition("\n\n")[2] + "\n"


def table(headings, rows):
    lines = [f"| {' | '.join(cells)} |" for cells in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:], ""])


def declare_all():
    """Import each package of operations. The methods, which may be out of date, are not imported."""
    for module in pkgutil.walk_packages(operations.__path__, f"{operations.__name__}."):
        if module.name.count(".") > 2:
            import_module(module.name)


def methods():
    declared = sorted((operation.function.__module__, name) for name, operation in OPERATIONS.declared.items())
    lines = ['"""Each operation as a method, for type checkers. scripts/reference.py writes this file."""', ""]
    imports = {"reverie.operations.context": ["Context"], "reverie.operations.dispatcher": ["method"]}
    for module, name in declared:
        imports.setdefault(module, []).append(name)
    lines += [f"from {module} import {', '.join(names)}" for module, names in sorted(imports.items())]
    lines += ["", "", "class Methods:", "    context: Context", ""]
    lines += [f"    {name} = method({name})" for _, name in declared]
    return formatted(lines)


def catalog():
    lines = [CATALOG_OPENING]
    for name, operation in sorted(OPERATIONS.declared.items(), key=lambda item: declared_at(item[1])):
        module = operation.function.__module__.removeprefix(f"{operations.__name__}.")
        lines.append(f'    "{name}": Entry("{module}", "{operation.command}"),')
    return formatted([*lines, "}"])


def declared_at(operation):
    return operation.function.__module__, operation.function.__code__.co_firstlineno


def formatted(lines):
    formatter = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(METHODS)]
    return subprocess.run(formatter, input="\n".join(lines), capture_output=True, text=True, check=True).stdout


def files():
    """The text of each generated file."""
    pages = {"operations": operations_page, "settings": settings_page, "patterns": patterns_page, "tables": tables_page}
    written = {METHODS: methods(), CATALOG: catalog()}
    for name, lines in pages.items():
        written[PAGES / f"{name}.md"] = "\n".join([f"# {name.capitalize()}\n\n{WARNING}\n", *lines()])
    return written


if __name__ == "__main__":
    declare_all()
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
