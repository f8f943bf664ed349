"""A project that is mostly not in English gets the multilingual model, and no other pays for it."""

import pytest

from reverie.index.models.cross_encoder import CROSS_ENCODERS, load_cross_encoder
from reverie.index.models.embedder import ENGLISH_MODEL, MULTILINGUAL
from reverie.text.languages import is_mostly_foreign
from tests.support.inspection import texts

JAPANESE = [
    "データベースの接続がタイムアウトするのは、プールが小さすぎるからです。",
    "請求書は十年間保存しなければなりません。",
    "ログイン画面の背景を青色に変えてください。",
    "金曜日には本番環境へリリースしないことにしました。",
    "画像の読み込みが遅いので、サムネイルを先に作ります。",
    "メールの送信には外部のサービスを使っています。",
]
GERMAN = "Die Verbindung zur Datenbank bricht ab, weil der Pool zu klein ist."
SPANISH = "Los viernes por la tarde nunca desplegamos, porque nadie puede arreglarlo."
ENGLISH = "The connection to the database times out because the pool is too small."
LOG = "ERROR 12:01:07 src/cart.py:42 KeyError('sku') at Cart.add_item(item=None) exit=1"


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (JAPANESE, True),
        ([GERMAN] * 5, True),
        ([SPANISH] * 5 + [ENGLISH], True),
        ([ENGLISH] * 7 + JAPANESE, False),
        ([ENGLISH] + [LOG, "ok", "run tests"] * 9, False),
        (JAPANESE[:1], False),
    ],
)
def test_which_projects_count_as_foreign(said, expected):
    assert is_mostly_foreign(said) == expected


def fill(memory):
    memory.add_messages([{"project": "mise", "session": text, "text": text} for text in JAPANESE])
    memory.add_messages([{"project": "shop", "session": "s", "text": "Our kettles are shipped by boat."}])


def test_it_answers_in_either_language_beside_english_projects(memory):
    fill(memory)
    assert MULTILINGUAL.model in memory.maintain().index.notices[0]
    assert memory.build_index().notices == []

    assert texts(memory, "how long do we keep invoices?", project="mise")[0] == JAPANESE[1]
    assert texts(memory, "ＤＢにつながらない原因は？", project="mise")[0] == JAPANESE[0]
    everywhere = memory.recall("how is the teapot transported across the sea?")
    assert everywhere.hits[0].project == "shop" and everywhere.notices == [] and memory.verify().ok


def test_deep_reads_with_a_model_that_knows_the_language(local_memory):
    fill(local_memory)
    local_memory.build_index()
    answer = local_memory.recall("how long do we keep invoices?", project="mise", mode="deep", explain=True)
    assert answer.notices == [] and answer.hits[0].text == JAPANESE[1] and answer.hits[0].why["reading"] > 0


def test_the_multilingual_reader_tells_an_answer_from_other_sentences():
    reader = load_cross_encoder(CROSS_ENCODERS[MULTILINGUAL.model])
    for question in ("請求書は何年間保存しますか？", "How long must invoices be kept?"):
        scores = reader.scores(question, JAPANESE)
        assert scores[1] > 0 > max(scores[0], *scores[2:])


def test_a_model_named_in_the_config_wins(open_memory):
    memory = open_memory("sqlite", f"[embedding]\nmodel = '{ENGLISH_MODEL}'")
    fill(memory)
    assert memory.build_index().notices == [] and memory.recall("請求書", project="mise").notices == []
