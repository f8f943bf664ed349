"""What the manual lists is what exists."""

import re
import runpy

import msgspec

from reverie.config import Config, load_config
from reverie.interfaces.cli.app import command_line
from tests.docs.pages import PAGES, ROOT, blocks, spans


def test_every_config_example_loads(tmp_path):
    examples = [example for page in PAGES for example in blocks(page, "toml") if "entry-points" not in example]
    assert len(examples) > 4
    for example in examples:
        (tmp_path / "reverie.toml").write_text(example, encoding="utf-8")
        load_config(tmp_path)


def test_the_configuration_page_gives_every_key_and_default(tmp_path):
    (example,) = blocks("docs/configuration.md", "toml")
    (tmp_path / "reverie.toml").write_text(example, encoding="utf-8")
    assert load_config(tmp_path) == Config()

    def keys(section):
        for name, value in section.items():
            yield from keys(value) if value and isinstance(value, dict) else [name]

    assert sorted(re.findall(r"^(?:# )?(\w+) = ", example, re.M)) == sorted(keys(msgspec.to_builtins(Config())))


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
    assert generator["PAGE"].read_text("utf-8") == generator["page"](), "run python scripts/reference.py"
    assert generator["CATALOG"].read_text("utf-8") == generator["catalog"](), "run python scripts/reference.py"
    assert generator["METHODS"].read_text("utf-8") == generator["methods"](), "run python scripts/reference.py"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    linked = {page: re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")) for page in PAGES}
    assert [
        (page.name, link) for page, links in linked.items() for link in links if not (page.parent / link).exists()
    ] == []
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(linked[ROOT / "README.md"])


def test_links_to_sections_name_a_heading():
    links = [
        (page, *link) for page in PAGES for link in re.findall(r"\]\(([\w./-]+)#([\w-]+)\)", page.read_text("utf-8"))
    ]
    assert links
    for page, target, section in links:
        headings = re.findall(r"^#+ (.+)", (page.parent / target).read_text("utf-8"), re.M)
        assert section in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], page.name
