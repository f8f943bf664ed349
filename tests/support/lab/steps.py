"""Scripting the model in terms that hold for every agent. A step takes the request, and gives the reply."""

import json
import re

from tests.support.lab.model import Counted
from tests.support.lab.protocols import Call, Usage

_MEMORY = re.compile(r"(?:<|&lt;)reverie-memory.*?/reverie-memory", re.DOTALL)
_ASKS_FOR_SUMMARY = re.compile(
    r"CONTEXT CHECKPOINT COMPACTION|summary of the conversation|state_snapshot|summar(y|ize) "
)
_CODEX_ASKS_FOR_TITLE = "single-line task title"  # That request has the tools, and quotes the prompt.

SUMMARY = "<summary><state_snapshot>\n## Objective\nThe work so far concerned otters.\n</state_snapshot></summary>"


def following(plans):
    """An answer for the model: each prompt that is a key of `plans` gets its steps, one a request, and then a text."""
    remaining = {prompt: list(steps) for prompt, steps in plans.items()}

    def answer(request):
        prompts = [_MEMORY.sub("", prompt) for prompt in request.prompts]
        if prompts and _ASKS_FOR_SUMMARY.search(prompts[-1][-6000:]) and "concerned otters" not in prompts[-1]:
            return SUMMARY
        if not request.tools or _CODEX_ASKS_FOR_TITLE in request.text:
            return "A title"
        steps = next((remaining[key] for prompt in reversed(prompts) for key in remaining if key in prompt), [])
        if steps:
            return steps.pop(0)(request)
        if "complete_task" in request.tools:  # This is how a subagent of Gemini CLI must end.
            return Call("complete_task", {"result": {"response": "Done."}})
        return "Done."

    return answer


def tool(name, **arguments):
    """Call one of Reverie's tools."""

    def step(request):
        for offered in (f"mcp__reverie__{name}", f"mcp_reverie_{name}", f"reverie_{name}", f"reverie-{name}"):
            if offered in request.tools:
                return Call(offered, arguments, request.tools[offered][0])
        if "exec" in request.tools:  # Codex's tools are JavaScript functions.
            return Call(
                "exec", f"text(await tools.mcp__reverie__{name}({json.dumps(arguments)}))", request.tools["exec"][0]
            )
        return f"There is no tool {name}."

    return step


def shell(command):
    """Run a command, in Claude Code, Codex or Gemini CLI."""

    def step(request):
        if "exec" in request.tools:
            script = f"text(await tools.exec_command({json.dumps({'cmd': command})}))"
            return Call("exec", script, request.tools["exec"][0])
        return Call("Bash" if "Bash" in request.tools else "run_shell_command", {"command": command})

    return step


def delegate(task):
    """The steps that give a subagent its task, and wait for it."""
    described = {"description": "Look around", "prompt": task}
    calls = {
        "Agent": described | {"subagent_type": "general-purpose", "run_in_background": False},
        "task": described | {"subagent_type": "general", "agent_type": "general-purpose", "name": "child"},
        "subagent": described | {"agent": "general"},
        "spawn_agent": {"message": task, "task_name": "child"},
        "invoke_agent": {"agent_name": "generalist", "prompt": task},
    }

    def start(request):
        name = next(name for name in calls if name in request.tools)
        namespace, definition = request.tools[name]
        schema = definition.get("input_schema") or definition.get("parameters") or definition["parametersJsonSchema"]
        return Call(name, {key: value for key, value in calls[name].items() if key in schema["properties"]}, namespace)

    def wait(request):
        if "wait_agent" in request.tools:
            return Call("wait_agent", {"timeout_ms": 60_000}, request.tools["wait_agent"][0])
        return "Done."

    return [start, wait]


def say(text, *, input_tokens=None):
    return lambda _request: Counted(text, Usage(input_tokens, 10, 0, 0)) if input_tokens else text
