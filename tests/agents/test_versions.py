from tests.docs.pages import ROOT
from tests.support.lab.programs import PROGRAMS


def test_the_manual_names_the_versions_that_are_tested():
    page = (ROOT / "docs/guides/agents.md").read_text(encoding="utf-8")
    for name in ("claude-code", "codex", "gemini-cli", "opencode", "opencode-2", "copilot-cli"):
        assert f"| `{PROGRAMS[name].agent}` | {PROGRAMS[name].version} |" in page
