"""Looking at a repository costs more than the rest of a turn's pass, so it waits for a reason."""

from reverie.work.repository.survey import Survey
from tests.support.repositories import commit
from tests.work.coding import Coding, inside


def test_the_repository_is_read_again_only_for_a_new_name_or_a_moved_ref(local_memory, shop, tmp_path, monkeypatch):
    surveys, answer = [], Survey.answer
    monkeypatch.setattr(Survey, "answer", lambda *arguments: surveys.append(1) or answer(*arguments))
    talk = Coding("s", shop)

    def surveys_after_a_turn():
        talk.user("Look at the cart.").assistant("It is fine.")
        local_memory.import_history([talk.write(tmp_path / "s.jsonl")])
        assert local_memory.maintain(ended=["s"]).digest.sessions == 1
        return len(surveys)

    assert [surveys_after_a_turn() for _ in range(3)] == [1, 1, 1]
    inside(local_memory, shop).remember("Totals are rounded in `src/cart.py`.")
    assert surveys_after_a_turn() == 2
    commit(shop, "Add a cart", {"src/cart.py": "total = 1\n"})
    assert surveys_after_a_turn() == 3
