"""What the manual lists is what exists."""

import re
import runpy

from reverie.config import load_config
from reverie.interfaces.cli.app import command_line
from tests.docs.pages import PAGES, ROOT, blocks, spans
from tests.support.interfaces import run_cli


def test_every_config_example_loads(tmp_path):
    examples = [example for page in PAGES for example in blocks(page, "toml") if "entry-points" not in example]
    assert len(examples) > 4
    for example in examples:
        (tmp_path / "reverie.toml").write_text(example, encoding="utf-8")
        load_config(tmp_path)


def test_the_readme_shows_what_the_demo_prints(local_memory):
    printed = [line.rstrip() for line in without_ids(run_cli(local_memory, "demo").stdout).splitlines()]
    (shown,) = blocks("README.md", "text")
    assert [line for line in without_ids(shown).splitlines() if line not in printed] == []


def without_ids(text):
    return re.sub(r"\b[a-z]{3}_[0-9a-f]{14}\b", "ID", text)


def test_every_command_mentioned_exists_with_its_options():
    mentioned = [span for page in PAGES for span in spans(page) if span.startswith("reverie ")]
    assert len(mentioned) > 100
    for line in mentioned:
        words, command = line.split()[1:], command_line
        while words and hasattr(command, "commands") and words[0] in command.list_commands(None):
            command = command.get_command(None, words.pop(0))
        options = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
        if hasattr(command, "commands"):  # What follows a group is a placeholder or an option.
            assert not (words and words[0][0].islower()), line
        assert {word for word in words if re.match("--?[a-z]", word)} <= options, line


def test_the_reference_is_current():
    generator = runpy.run_path(str(ROOT / "scripts/reference.py"))
    generator["declare_all"]()
    stale = [path.name for path, text in generator["files"]().items() if path.read_text("utf-8") != text]
    assert stale == [], "run python scripts/reference.py"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    linked = {page: re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")) for page in PAGES}
    assert [
        (page.name, link) for page, links in linked.items() for link in links if not (page.parent / link).exists()
    ] == []
    assert {page.relative_to(ROOT).as_posix() for page in PAGES[1:]} <= set(linked[ROOT / "README.md"])


def test_links_to_sections_name_a_heading():
    links = [
        (page, *link) for page in PAGES for link in re.findall(r"\]\(([\w./-]+)#([\w-]+)\)", page.read_text("utf-8"))
    ]
    assert links
    for page, target, section in links:
        headings = re.findall(r"^#+ (.+)", (page.parent / target).read_text("utf-8"), re.M)
        assert section in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], page.name
