"""Write docs/reference.md and the methods of `Memory` from the declarations: `python scripts/reference.py`."""

import json
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import msgspec

from reverie import operations
from reverie.interfaces.schemas import compact_schema
from reverie.operations.registry import OPERATIONS

PAGE = Path(__file__).parents[1] / "docs/reference.md"
METHODS = Path(__file__).parents[1] / "src/reverie/operations/methods.py"
CATALOG = METHODS.with_name("catalog.py")
OPENING = """# Operations

<!-- Written by scripts/reference.py. Change the declarations, not this page. -->

Each operation is a method of `Memory`, an argument to `reverie call`, and, unless it is local, `POST /api/NAME`. One in
a toolset is also an MCP tool: `reverie mcp` offers the default ones, and `--tools` adds toolsets. Times are ISO 8601
in UTC. A date or time without a zone, and a `day` in a result, are local: they follow `TZ`, or the `timezone` that
every operation takes, such as `America/Los_Angeles` or `+05:30`. `?` marks an optional argument.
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


def page():
    lines = [OPENING]
    for toolset, title in SECTIONS.items():
        lines.append(f"## {title}\n")
        for _, operation in sorted(OPERATIONS.declared.items()):
            if operation.toolset == toolset:
                lines += entry(operation)
    return "\n".join(lines)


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


if __name__ == "__main__":
    declare_all()
    METHODS.write_text(methods(), encoding="utf-8")
    CATALOG.write_text(catalog(), encoding="utf-8")
    PAGE.write_text(page(), encoding="utf-8")
