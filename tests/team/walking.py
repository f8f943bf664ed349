"""Arguments for any operation, from its declaration, aimed at one project's things."""

from msgspec import inspect as shapes

from reverie.operations.registry import OPERATIONS

# Set only when an operation requires them, or in a variant of their own.
_AIMS = ("project", "session", "sessionId", "node", "node_id", "supersedes", "item", "all_projects", "projects", "text")


def remote_operations():
    return [operation for operation in OPERATIONS.values() if not operation.local_only]


def furnish(memory, project, word):
    """Fill a project with one of everything, each holding `word`. Returns values by the names of parameters."""
    session = f"{project}-chat"
    said = [f"We decided to use {word} for the cache because it is fast.", f"Noted: the cache uses {word}."]
    memory.add_messages([{"session": session, "text": text, "at": "2026-03-01"} for text in said], project=project)
    old = memory.remember(f"The cache was {word} 1", type="Decision", project=project).id
    node = memory.remember(f"The cache is {word} 2", supersedes=old).id
    item = memory.call("create_item", {"board_id": project, "entity_type": "spec", "title": f"Try {word}"})["id"]
    begun = memory.kg_begin_consolidation(artifact_type="spec", artifact_id=item, raw_content=word, project=project)
    return {
        "consolidation_id": begun.consolidation_id,
        **dict.fromkeys(("project", "board_id", "into"), project),
        **dict.fromkeys(("session", "sessionId"), session),
        **dict.fromkeys(("id", "node", "node_id", "decision_id", "constraint_id", "supersedes"), node),
        **dict.fromkeys(("item", "item_id", "entity_id", "artifact_id"), item),
        **dict.fromkeys(("query", "nl_query", "text", "topic", "area"), "the cache"),
        "projects": [project],
        "all_projects": True,
        "paths": ["src/cache.py"],
        "entity_type": "spec",
        "cypher": "MATCH (n) RETURN n.text, count(n)",
        "messages": [{"project": project, "session": session, "text": "Something more"}],
    }


def variants(operation, aim):
    """The required arguments alone, and then with each optional one that points somewhere."""
    required = {
        parameter.name: aim.get(parameter.name) or _example(shapes.type_info(parameter.annotation))
        for parameter in operation.parameters
        if parameter.default is parameter.empty
    }
    optional = [parameter.name for parameter in operation.parameters if parameter.name not in required]
    return [required, *(required | {name: aim[name]} for name in optional if name in _AIMS)]


def _example(shape):
    match shape:
        case shapes.Metadata():
            return _example(shape.type)
        case shapes.UnionType():
            return _example(shape.types[0])
        case shapes.LiteralType():
            return shape.values[0]
        case shapes.CollectionType():
            return [_example(shape.item_type)]
        case shapes.StructType() | shapes.TypedDictType():
            return {field.encode_name: _example(field.type) for field in shape.fields if field.required}
        case shapes.IntType() | shapes.FloatType():
            return shape.ge or 1
        case shapes.BoolType():
            return False
        case shapes.DictType():
            return {}
    return "example"
