"""An operation's arguments as a JSON Schema, in as few bytes as will do: agents pay for each one in every session."""

from typing import Any

import msgspec

from reverie.operations.registry import Operation

_UNNEEDED = ("title", "maxLength", "minLength", "minimum", "exclusiveMinimum", "additionalProperties")


def compact_schema(operation: Operation) -> dict[str, Any]:
    (root,), definitions = msgspec.json.schema_components([operation.arguments_type], ref_template="{name}")

    def compact(schema: dict[str, Any]) -> dict[str, Any]:
        schema = {**definitions.get(schema.get("$ref", ""), {}), **schema}
        choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
        if len(choices) == 1:
            return compact({**choices[0], **{key: value for key, value in schema.items() if key != "anyOf"}})
        if "exclusiveMaximum" in schema:  # Gemini's API refuses a request that has an exclusive bound.
            schema["maximum"] = schema.pop("exclusiveMaximum")
        if "enum" in schema:
            schema["type"] = "string"  # Some clients refuse a property without one.
        kept = {key: value for key, value in schema.items() if key not in (*_UNNEEDED, "$ref")}
        if kept.get("default") in (None, False):
            kept.pop("default", None)
        if not kept.get("required"):
            kept.pop("required", None)
        if "properties" in kept:
            members = kept["properties"].items()
            kept["properties"] = {name: compact(member) for name, member in members if "x-internal" not in member}
        if "items" in kept and isinstance(kept["items"], dict):
            kept["items"] = compact(kept["items"])
        if choices:
            kept["anyOf"] = [compact(choice) for choice in choices]
        return kept

    return compact(root)
