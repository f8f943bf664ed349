"""Reading git runs nothing that a repository names."""

import subprocess

import pytest

from reverie import ReverieError
from reverie.projects.git import open_git
from tests.support.repositories import commit, git, repository

READS = [
    ("blame", "--porcelain", "--", "cart.py"),
    ("log", "--patch", "--", "cart.py"),
    ("grep", "-n", "-e", "total"),
    ("show", "HEAD"),
    ("ls-files", "--modified"),
]


@pytest.mark.parametrize("setting", ["core.fsmonitor", "filter.x.clean", "diff.x.textconv"])
def test_a_program_that_the_config_names_is_not_run(tmp_path, setting):
    shop, witness = repository(tmp_path / "shop"), tmp_path / "ran"
    commit(shop, "Add a cart", {"cart.py": "total = 1\n", ".gitattributes": "* filter=x diff=x\n"})
    (shop / "cart.py").write_text("total = 2\n")
    git(shop, "config", setting, f"touch {witness}; cat")
    with open_git(shop) as reader:
        assert all("cart.py" in reader.read(*command) for command in READS)
    assert not witness.exists()
    for command in READS:
        subprocess.run(["git", "-C", shop, *command], capture_output=True, stdin=subprocess.DEVNULL, check=False)
    assert witness.exists()


def test_a_missing_object_is_not_fetched(tmp_path):
    shop, witness = repository(tmp_path / "shop"), tmp_path / "ran"
    git(shop, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", "--no-checkout", shop.as_uri(), "partial")
    git(tmp_path / "partial", "config", "remote.origin.uploadpack", f"touch {witness}; git-upload-pack")
    with open_git(tmp_path / "partial") as reader, pytest.raises(ReverieError, match="git show failed"):
        reader.read("show", "HEAD:README.md")
    assert not witness.exists()
    git(tmp_path / "partial", "show", "HEAD:README.md")
    assert witness.exists()


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_a_worktree_has_its_own_head_and_the_shared_refs(tmp_path, hashes):
    shop = repository(tmp_path / "shop", None, f"--object-format={hashes}")
    git(shop, "worktree", "add", "-b", "fix", tmp_path / "fix")
    made = commit(tmp_path / "fix", "Add a cart", {"src/cart.py": "total = 1\n"})
    git(shop, "pack-refs", "--all")
    with open_git(tmp_path / "fix" / "src") as reader:
        assert reader.read("rev-list", "main..HEAD").split() == [made]
        assert reader.read("grep", "-l", "-e", "total") == "src/cart.py\n"
        assert reader.read("grep", "-e", "nowhere") == ""
    with open_git(tmp_path) as reader:
        assert reader is None
