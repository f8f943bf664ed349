"""Every page's shell, Python and Cypher examples run, in order, against invented fixtures.

A page starts in the repository of the project `shop`, with a furnished store. Files, the store and Python's names
last to its end, and a shell's variables to the end of their block.
"""

import ast
import asyncio
import inspect
import os
import re
import shutil
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from reverie import Memory
from reverie.home import default_home
from tests.docs.pages import PAGES, commands, fenced, spans
from tests.docs.shell import Shell
from tests.support.ageing import bring_in
from tests.support.inspection import Clock
from tests.support.receiver import Receiver
from tests.support.repositories import commit, git, repository
from tests.support.transcripts import Claude, make_repository
from tests.team.serving import Served
from tests.web.furnishing import furnish
from tests.work.coding import CART, cart_session, imported

CANNOT_RUN = {
    "python3 -m venv": "It installs from a package index, and one such line runs these very tests.",
    "pipx install": "It installs from a package index.",
    "python -m bench": "It takes many minutes, and needs the public data.",
    "docker compose": "It needs a container engine.",
}
SHELLS = ("sh", "console")
NOT_PROGRAMS = ("", "text", "json", "toml")  # Output and data. The manual's other tests load its settings.


def queries(page):
    return [span for span in spans(page) if re.match("MATCH .* RETURN ", span)]


def programs(page):
    return [(language, text) for language, text in fenced(page) if language not in NOT_PROGRAMS]


@pytest.fixture(scope="module")
def furnished(tmp_path_factory):
    """A home and a working folder with all that the pages mention, and a node that has been superseded."""
    home, work = tmp_path_factory.mktemp("furnished"), tmp_path_factory.mktemp("work")
    folder = make_repository(work / "shop", "git@example.test:shop.git")  # By which its copies are the same project.
    said = [("shop", "The outage was caused by a full disk."), ("shop", "The offsite is in Zanzibar.")]
    said += [("shop", "Book the flights to Zanzibar."), *((name, "Hello.") for name in ("api", "blog", "shop-old"))]
    with Memory(home, clock=Clock(datetime.now(UTC) - timedelta(hours=3))) as memory:
        bring_in(memory, Claude("first", folder).user("Hello."))
        for number, (project, text) in enumerate(said):
            chat = [{"session": f"chat-{number}", "at": "2026-03-04", "text": line} for line in ("Morning.", text)]
            memory.add_messages(chat, project=project)
        superseded = furnish(memory).old
        item = memory.list_items("shop").items[0].id
        memory.remember("The team meets in Zanzibar.", type="Decision", item=item)
        memory.export(str(folder / "memory.reverie"))
    for name in ("chats", "old", "exported"):
        Claude(name).user(f"A message from {name}.").write(folder / name / "chat.jsonl")
    shutil.make_archive(folder / "export", "zip", folder / "exported")
    return home, folder, superseded


@pytest.fixture
def stand_ins(furnished, open_memory, tmp_path, monkeypatch, scratch_home):
    """Puts the fixtures in place. It gives, for each thing that a page can only pretend to have, how to make one."""
    home, folder, superseded = furnished
    shutil.copytree(home, default_home())
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "shop"))
    Claude("usual", Path.cwd()).user("Hello.").write(scratch_home / ".claude/projects/shop/usual.jsonl")

    def database():
        return open_memory("postgres").context.store.url

    def server():
        served = stack.enter_context(Served(open_memory("sqlite")))
        monkeypatch.setenv("REVERIE_TOKEN", served.token("agent"))
        return served.url

    def coded():
        shutil.rmtree(".git")
        repository(Path.cwd(), "git@example.test:shop.git")
        git(Path.cwd(), "checkout", "-b", "cents")
        commit(Path.cwd(), "Count the cart in cents", {"src/cart.py": CART})
        with Memory() as memory:
            imported(memory, Path.cwd(), cart_session(Path.cwd()))
        return "src/cart.py"

    def notes():
        (scratch_home / "notes").mkdir()
        (scratch_home / "notes/deploys.md").write_text("# Deploys\n\nStaging sleeps at night.\n", encoding="utf-8")
        return "~/notes"

    def receiver():
        listening = stack.enter_context(Receiver())
        Path(default_home(), "reverie.toml").write_text(listening.config(), encoding="utf-8")
        with Memory() as memory:
            memory.call("push")
        return listening.endpoint

    with ExitStack() as stack:
        yield {
            "postgresql://reverie@localhost/reverie": database,
            "postgresql://reverie@db.internal/reverie": database,
            "https://memory.example.com": server,
            "http://127.0.0.1:4318": receiver,
            "src/cart.py": coded,
            "~/notes": notes,
            "/home/you": lambda: str(scratch_home),
            "your-repository": lambda: ".",
            "dec_19e3779b1c40a7": lambda: superseded,
        }


def scripted_agent():
    from agents import Agent, Runner, set_tracing_disabled
    from agents.testing import ScriptedModel, assistant_message

    set_tracing_disabled(True)
    return {"Runner": Runner, "agent": Agent(name="Support", model=ScriptedModel([[assistant_message("On its way.")]]))}


def run_python(text, names):
    if "Runner." in text:
        names |= scripted_agent()
    outcome = eval(compile(text, "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    if inspect.iscoroutine(outcome):
        asyncio.run(outcome)


@pytest.mark.skipif(os.name == "nt", reason="the examples are written for a POSIX shell")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if programs(page) or queries(page)], ids=lambda page: page.stem
)
def test_the_examples_run(page, stand_ins):
    typed = "".join(text for language, text in programs(page) if language in SHELLS)
    real = {said: make() for said, make in stand_ins.items() if said in typed}
    with Memory() as memory:
        names = {"memory": memory}
        for language, text in programs(page):
            if language == "python":
                run_python(text, names)
                continue
            assert language in SHELLS, f"nothing runs {language}"
            shell = Shell(real)
            for command in commands(text):
                if not command.line.startswith(tuple(CANNOT_RUN)):
                    shell.run(command)
        for query in queries(page):
            assert memory.kg_query_cypher(query).rows, query


def test_nothing_is_excused_that_no_page_shows():
    shown = [text for page in PAGES for language, text in programs(page) if language in SHELLS]
    lines = [command.line for text in shown for command in commands(text)]
    assert [start for start in CANNOT_RUN if not any(line.startswith(start) for line in lines)] == []
