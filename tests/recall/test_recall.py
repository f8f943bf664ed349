from datetime import UTC, date, datetime
from itertools import groupby
from unicodedata import combining

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reverie import ReverieError
from reverie.hashing import key_of
from reverie.interfaces.demo import HISTORY
from reverie.recall.query import understand
from reverie.text.terms import normalised
from tests.support.inspection import texts

FINDABLE = {
    "数据库迁移昨天失败了，需要回滚": ["迁移", "数据库迁移"],
    "キャッシュの設定を東京で変更しました": ["東京", "キャッシュの設定"],
    "서울에서 데이터베이스를 교체했습니다": ["서울", "데이터베이스"],
    "Мы заменили серверы в пятницу": ["сервер", "ЗАМЕНИЛИ"],
    "The fault is in /repo/src/a-b.py today": ["src/a-b.py", "a-b.py"],
    "Rewrite the parser in C++ soon": ["C++"],
    "Please don't touch it": ["don't", "don’t"],
    "The column is NOT nullable": ["NOT", '"column is', "nullable*)"],
    "Call getUserByEmail from HTTPServer": ["user email", "get_user_by_email", "http server"],
    "Raise max_retry_count": ["retries", "maxRetryCount"],
}


def add(memory, *said, **shared):
    memory.add_messages([{"session": f"s{number}", "text": text, **shared} for number, text in enumerate(said)])


def test_scripts_paths_identifiers_and_punctuation_match_without_vectors(memory):
    add(memory, *FINDABLE, "The parser is in C, a bit of b.py, and src has py files")
    for text, queries in FINDABLE.items():
        for query in queries:
            first = memory.recall(query).hits[0]
            assert first.text == text, query
            assert first.matches, query


def test_no_query_is_an_error(memory):
    add(memory, *FINDABLE)
    memory.build_index()

    @given(
        st.text(st.characters(codec=None))
        | st.sampled_from(["", "in 0000", "31 February 2026", "may 9999", "a " * 999])
    )
    def ask(query):
        assert len(memory.recall(query, limit=3).hits) <= 3

    ask()


def test_meaning_finds_what_words_cannot(memory):
    memory.import_history([HISTORY])
    question = "pictures cannot be sent over a bad network"
    before = memory.recall(question)
    assert before.hits == [] and "no vector yet" in before.notices[0]
    assert memory.build_index().embedded == 23
    after = memory.recall(question)
    assert (after.hits[0].session, after.notices) == ("photo-uploads", [])
    assert memory.build_index().embedded == 0


def test_new_text_is_found_before_it_is_embedded(memory):
    memory.import_history([HISTORY])
    memory.build_index()
    add(memory, "The cart colour is vermilion.", project="shop")
    assert texts(memory, "what colour is the cart?")[0] == "The cart colour is vermilion."


def test_the_answer_beside_a_matching_question_is_found(local_memory):
    add(local_memory, *(f"Note {number} on other things." for number in range(30)))
    turns = [("user", "Which port does the staging proxy use?"), ("assistant", "It is 8443, since last spring.")]
    local_memory.add_messages([{"session": "talk", "role": role, "text": text} for role, text in turns])
    assert turns[1][1] in texts(local_memory, "port of the staging proxy", limit=2)


def test_an_undiscussed_topic_gets_no_confident_hit(memory):
    memory.import_history([HISTORY])
    memory.build_index()
    assert all(hit.weak for hit in memory.recall("how do I prune a rose bush in the first frost?").hits)
    assert not memory.recall("why did we drop Redis?").hits[0].weak


def test_a_hit_is_a_short_excerpt_that_opens_its_context(memory):
    long = "Filler words here. " * 300 + "The pelican nests on the pier. " + "More filler. " * 300
    memory.add_messages([{"session": "s", "id": f"m{n}", "text": long if n == 20 else "ok"} for n in range(40)])
    hit = memory.recall("pelican pier", explain=True).hits[0]
    assert len(hit.text) < 410 and [hit.text[start:end] for start, end in hit.matches] == ["pelican", "pier"]
    events = memory.show_session(hit.session, project=hit.project, around=hit.sequence, limit=3).events
    assert ([event.id for event in events], events[1].text) == (["m19", hit.id, "m21"], long.strip())


def test_filters(memory):
    for day in (1, 2, 3):
        add(memory, f"otter {day}", at=f"2026-03-0{day}T12:00:00Z", project=f"p{day % 2}")
    assert texts(memory, "otter", since="2026-03-02", until="2026-03-02") == ["otter 2"]
    assert texts(memory, "otter", as_of="2026-03-01T12:00:00Z") == ["otter 1"]
    assert sorted(texts(memory, "otter", project="p1")) == ["otter 1", "otter 3"]
    assert texts(memory, "otter", kinds=["node"]) == texts(memory, "otter", project="absent") == []
    for bad in ({"since": "soon"}, {"limit": 0}, {"mode": "slow"}, {"kinds": ["x"]}):
        with pytest.raises(ReverieError, match=next(iter(bad))):
            memory.recall("otter", **bad)


def test_yesterday_counts_from_when_it_was_said(memory):
    for number, at in enumerate(["2023-05-08", "2023-09-20", "2024-01-03"]):
        memory.add_messages([{"session": f"s{number}", "at": at, "text": "I met the vet yesterday."}])
    first = memory.recall("who did I meet on 7 May 2023?").hits[0]
    assert (first.session, first.dates) == ("s0", {"yesterday": "2023-05-07"})


def test_both_databases_rank_alike(open_memory):
    answers = []
    for database in ("sqlite", "postgres"):
        memory = open_memory(database)
        memory.import_history([HISTORY])
        memory.build_index()
        answers.append(
            [(hit.session, hit.id, pytest.approx(hit.score, abs=0.01)) for hit in memory.recall("slow cart cache").hits]
        )
    assert answers[0] == answers[1] != []


def test_what_the_assistant_said_is_found_when_it_is_asked_for(local_memory):
    essay = "For the hike I recommend the ridge trail at dawn. " + "Take water, and tell someone your route. " * 30
    turns = [("user", "Any thoughts on a hike?"), ("assistant", essay), ("user", "I may hike on Sunday.")]
    local_memory.add_messages([{"session": "s", "role": role, "text": text} for role, text in turns])
    local_memory.build_index()
    assert local_memory.recall("Which trail did you recommend for the hike?").hits[0].actor == "assistant"


def test_a_standing_wish_is_found_for_a_request_that_it_bears_on(local_memory):
    local_memory.import_history([HISTORY], project="p")
    said = [f"The hotel in {town} has rooms with a view." for town in ("Porto", "Ghent", "Turin", "Graz", "Lyon")]
    add(local_memory, "Always give hotel prices in euros.", *said, project="p")
    local_memory.build_index()
    assert texts(local_memory, "Can you suggest a hotel?")[0] == "Always give hotel prices in euros."
    assert set(texts(local_memory, "Which hotel has a view?", limit=5)) == set(said)


@pytest.mark.parametrize("question", ["Can you tell me about the {}?", "Do you remember the {}?"])
def test_words_about_the_asking_are_not_searched_for(local_memory, question):
    add(local_memory, "Tell a joke that you remember.", "The regatta was called off.")
    assert texts(local_memory, question.format("regatta")) == ["The regatta was called off."]
    assert texts(local_memory, "do you remember ") == ["Tell a joke that you remember."]


def test_a_question_keeps_its_subject(local_memory):
    add(local_memory, "The Kafka consumer retries, which causes duplicates.", "The photo album has duplicates.")
    add(local_memory, "Duplicates, duplicates: the contact list is full of them.")
    assert texts(local_memory, "duplicates in our Kafka messages")[0].startswith("The Kafka consumer")


@pytest.mark.parametrize("mode", ["fast", "default"])
def test_a_name_is_searched_for_even_if_a_speaker_has_it(local_memory, mode):
    said = [
        ("Ana", "Jenkins listens on port 8443."),
        ("Bo", "Grafana listens on port 3000."),
        ("Jenkins", "Lunch at noon?"),
    ]
    local_memory.add_messages([{"session": text, "speaker": speaker, "text": text} for speaker, text in said])
    local_memory.build_index()
    assert texts(local_memory, "which port does Jenkins use", mode=mode)[0] == "Jenkins listens on port 8443."


def test_a_named_speaker_is_also_asked_about_in_the_first_person():
    today = date(2026, 3, 1)
    asked = understand("Where did Ana and Ana's dog meet Bo?", {key_of("ana")}, today, today)
    assert asked.wordings == ("Where did Ana and Ana's dog meet Bo?", "Where did I and my dog meet Bo?")
    assert understand("Ana", {key_of("ana")}, today, today).wordings == ("Ana",)


def test_deep_reads_the_candidates(local_memory):
    add(
        local_memory,
        "Why did the ferry stop? Who knows why the ferry stopped?",
        "The ferry stopped when its engine failed.",
    )
    local_memory.build_index()
    answer = local_memory.recall("why did the ferry stop?", mode="deep", explain=True)
    assert answer.notices == [] and all("reading" in hit.why for hit in answer.hits) and len(answer.hits) == 2


def test_times_may_count_back_from_now(memory):
    memory.context.clock = lambda: datetime(2026, 3, 11, 9, tzinfo=UTC)
    for day in (3, 10, 11):
        add(memory, f"otter {day}", at=f"2026-03-{day:02}T08:00:00Z")
    spans = {"2h": ["otter 11"], "7d": ["otter 10", "otter 11"], "Today": ["otter 11"]}
    assert {since: sorted(texts(memory, "otter", since=since)) for since in spans} == spans
    assert texts(memory, "otter", since="yesterday", until="yesterday") == ["otter 10"]
    assert texts(memory, "otter", until="last week") == ["otter 3"]


def test_in_work_the_reply_that_ends_a_turn_comes_before_its_narration(local_memory):
    steps = ["Let me look at the ferry timetable.", "Now I'll check when the ferry leaves."]
    turns = [("user", "Please sort out the ferry."), *(("assistant", step) for step in steps)]
    turns.append(("assistant", "The ferry leaves at noon, since the tide is high then and the harbour is shallow."))
    local_memory.add_messages([{"session": "s", "role": role, "text": text} for role, text in turns])
    assert texts(local_memory, "why does the ferry leave when it does?")[0] == turns[-1][1]


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0e48\u0e38", "\u0f73", "\uff9e\u0301"])
def test_a_pile_of_combining_marks_is_normalised_a_few_at_a_time(local_memory, marks):
    pile = f"a{marks * 2000}"
    assert max(len(list(run)) for mark, run in groupby(map(combining, normalised(pile)), bool) if mark) <= 60
    local_memory.add_messages([{"session": "s", "text": f"{pile} cafe\u0301"}])
    assert texts(local_memory, f"café {pile}") and texts(local_memory, "cafe")


def test_candidates_that_prove_unrelated_do_not_crowd_out_a_match(local_memory):
    chatter = "We talked of this and that for quite some time, and then of other things again."
    for repeats in (1, 2, 1):
        add(local_memory, *[chatter * repeats] * 40, speaker="Ana", at="2026-03-17T09:00:00Z")
    local_memory.add_messages([{"session": "old", "text": "Hobby?", "at": "2025-01-01"}])
    assert texts(local_memory, "Which outdoor hobby had Ana taken up on 16 March 2026?", mode="fast") == ["Hobby?"]


def test_a_large_project_checks_its_nearest_vectors_exactly_and_answers_alike(memory, monkeypatch):
    memory.import_history([HISTORY])
    memory.build_index()
    question = "pictures cannot be sent over a bad network"
    expected = texts(memory, question, limit=3)
    monkeypatch.setattr("reverie.recall.ranker._MANY_VECTORS", 1)
    assert texts(memory, question, limit=3) == expected != []
    assert texts(memory, question, kinds=["node"]) == []
