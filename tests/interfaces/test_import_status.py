from tests.support.interfaces import run_cli
from tests.support.transcripts import Claude


def test_an_import_fails_only_if_problems_kept_everything_out(local_memory, tmp_path):
    (folder := tmp_path / "history").mkdir()
    (folder / "picture.png").write_bytes(b"\x89PNG")
    failed = run_cli(local_memory, "import", folder, check=False)
    assert failed.returncode == 1 and "Nothing was imported" in failed.stdout
    Claude().user("Hello.").write(folder / "s1.jsonl")
    assert local_memory.import_history([folder]).ok
    assert local_memory.import_history([folder]).ok  # Now nothing comes in because nothing is new.
