"""The OpenAPI document, from the operations' declarations."""

from importlib.metadata import version
from typing import Any

import msgspec
from starlette.routing import compile_path

from reverie.interfaces.http.rest import Endpoint, endpoints

_SCHEMAS = "#/components/schemas/"
_TIMEZONE = {
    "type": "string",
    "description": "The zone of dates in the call and of days in its result. By default, the server's.",
    "examples": ["America/Los_Angeles", "+05:30"],
}


class Failure(msgspec.Struct):
    """`code` is for programs. Some codes add keys, such as `required_permission`."""

    code: str
    message: str


def openapi_document() -> dict[str, Any]:
    offered = endpoints()
    types = [kind for _, _, operation in offered for kind in (operation.arguments_type, operation.result_type)]
    (failure, *schemas), components = msgspec.json.schema_components(
        [Failure, *types], ref_template=_SCHEMAS + "{name}"
    )
    paths = {}
    for endpoint, arguments, result in zip(offered, schemas[::2], schemas[1::2], strict=True):
        _, path, in_path = compile_path(endpoint.path)
        operation = endpoint.operation
        described = {
            "operationId": f"{operation.name}_by_path" if in_path else operation.name,
            "summary": operation.description.partition("\n")[0],
            "description": operation.description,
            "tags": [operation.toolset or "administration"],
            "x-role": operation.role,
            "x-permission": operation.permission,
            "responses": {
                "200": {"description": "The result.", **_json(result)},
                "default": {"description": "An expected failure.", **_json(failure)},
            },
        }
        declared = components[arguments["$ref"].removeprefix(_SCHEMAS)]
        declared["properties"]["timezone"] = _TIMEZONE
        inputs = _inputs(endpoint, declared, list(in_path)) if in_path else {"requestBody": _json(arguments)}
        paths[path] = {endpoint.method.lower(): described | inputs}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Reverie", "version": version("reverie")},
        "paths": paths,
        "security": [{"token": []}],
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _inputs(endpoint: Endpoint, arguments: dict[str, Any], in_path: list[str]) -> dict[str, Any]:
    rest = dict(arguments["properties"])
    parameters = [{"name": name, "in": "path", "required": True, "schema": rest.pop(name)} for name in in_path]
    if endpoint.method == "GET":
        return {"parameters": parameters + [{"name": name, "in": "query", "schema": rest[name]} for name in rest]}
    return {"parameters": parameters, "requestBody": _json({"type": "object", "properties": rest})}


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
