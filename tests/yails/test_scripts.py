"""Text in any script is learned, tested and forgotten by one idea of a word."""

import json
import random
import sys
import unicodedata
from pathlib import Path

import pandas as pd
import pytest

from yails_stream import Contains, InputError, RuleSet, RuleSyntaxError, YAILSClassifier
from yails_stream.data.text import fold, former_words, words

STORED = Path(__file__).parent / "stored"
HINDI = " ", ["मुझे", "आज", "कम", "कमी", "मकान", "किमी", "चाहिए", "नहीं"]
CHINESE = "", ["我要", "你好", "订单", "退货", "付款", "今天", "小红", "王先生", "明天"]
JAPANESE = "", ["お願い", "します", "です", "注文", "カード", "返信", "料金"]
THAI = "", ["ฉัน", "ต้องการ", "สินค้า", "วันนี้", "คน", "ครับ"]
KOREAN = " ", ["오늘", "주문을", "불만", "환영", "해주세요"]


def texts(script, yes, no, n=600, seed=0):
    (space, others), rng = script, random.Random(seed)
    for _ in range(n):
        label, parts = rng.random() < 0.5, rng.choices(others, k=5)
        parts.insert(rng.randrange(6), yes if label else no)
        yield {"text": space.join(parts)}, label


def trained(rows):
    model = YAILSClassifier(text_attributes=["text"])
    for x, y in rows:
        model.learn_one(x, y)
    return model


@pytest.mark.parametrize(
    ("script", "yes", "no", "word"),
    [
        (HINDI, "काम", "कीमा", "काम"),
        (CHINESE, "退款", "发票", "退款"),
        (CHINESE, "退款申请", "发票", "退款申请"),
        (CHINESE, "T恤", "裤子", "t恤"),
        (JAPANESE, "ｷｬﾝｾﾙ", "ログイン", "キャンセル"),
        (THAI, "คืนเงิน", "ขอบคุณ", "คืนเงิน"),
        (KOREAN, "환불을", "배송이", "환불"),
    ],
)
def test_a_word_is_learned_and_an_expert_can_test_it(script, yes, no, word):
    model, later = trained(texts(script, yes, no)), list(texts(script, yes, no, 200, seed=1))
    X, y = pd.DataFrame([x for x, _ in later]), [label for _, label in later]
    assert [model.predict_one(x) for x, _ in later] == y == model.freeze().predict_many(X).tolist()

    text = f"IF text contains {word} THEN True"
    for rule in (model.preview_rule(text), model.add_rule(text)):
        assert rule.consistency == 1 and 250 < rule.support < 350
    model = YAILSClassifier.from_bytes(model.to_bytes())
    assert [model.answer_one(x).source == "expert" for x, _ in later] == y


@pytest.mark.parametrize(
    ("text", "word", "is_there"),
    [
        ("Annule\u0301 hier", "annulé", True),
        ("annulé", "ANNULE\u0301", True),
        ("annulé", "annule", False),
        ("İptal", "iptal", True),
        ("iptal", "İPTAL", True),
        ("YILMAZ", "Y\u0131lmaz", True),
        ("STRASSE", "Straße", True),
        ("re\xadfund™", "refund", True),
        ("我要refund了", "refund", True),
        ("我要refund了", "我要", True),
        ("कीमा", "काम", False),
        ("他是中国人", "中国人", True),
        ("中国的外国人", "中国人", False),
        ("中国\uff0c人", "中国人", False),
        ("ไม่ดี", "ไม", False),
    ],
)
@pytest.mark.parametrize("negated", [False, True])
def test_contains_means_the_same_everywhere(text, word, is_there, negated):
    model, x = trained([({"text": "hello"}, "no")]), {"text": text}
    rule = model.add_rule(f"IF {Contains('text', word, negated)} THEN yes")
    assert rule.matches(x) == (is_there != negated)
    for each in (model, RuleSet.from_json(model.freeze().to_json())):
        answers = {each.predict_one(x), *each.predict_many(pd.DataFrame([x]))}
        assert answers == {"yes" if is_there != negated else "no"}


def test_a_long_word_leaves_with_its_rule():
    model = trained([])
    rule = model.add_rule("IF text contains 退款申请 THEN True")
    with pytest.raises(InputError, match="could never decide"):
        model.add_rule("IF text contains 我要退款申请 THEN False")
    for x, y in texts(CHINESE, "退款申请", "发票"):
        model.learn_one(x, y)
    model.remove_rule(rule.id)
    data = model.to_bytes()
    assert "退款申请".encode() not in data and YAILSClassifier.from_bytes(data).to_bytes() == data


@pytest.mark.parametrize(
    ("script", "name", "other", "unique"),
    [
        (HINDI, "काम", "कीमा", "काम"),
        (CHINESE, "王小龍", "李小龙", "龍"),
        (THAI, "สมชาย", "สมศรี", "ช"),
    ],
)
def test_forgetting_takes_just_the_texts_that_hold_a_name(script, name, other, unique):
    rows = list(texts(script, name, other))
    model = trained(rows)
    model.add_rule(f"IF text contains {name} THEN True")
    kept = model.add_rule(f"IF text contains {other} THEN False", note=f"不是{name}的")
    assert [model.trace("text", name).is_in(x) for x, _ in rows] == [y for _, y in rows]
    assert model.forget("text", name).n_examples == sum(y for _, y in rows)
    assert [rule.id for rule in model.expert_rules] == [kept.id]
    assert model.expert_rules[0].note == "不是[forgotten]的"
    assert unique.encode() not in model.to_bytes()


def test_every_character_folds_once_and_as_its_decomposition_does():
    characters = [each for each in map(chr, range(sys.maxunicode + 1)) if each.isalnum()]
    folded = fold(" ".join(characters))
    assert fold(folded) == folded == fold(unicodedata.normalize("NFD", " ".join(characters)))


def test_ascii_is_split_as_it_always_was():
    text = "".join(f"a{chr(code)}B " for code in range(128))
    assert words(text) == former_words(text)


@pytest.fixture
def stored():
    expected = json.loads((STORED / "format-2-scripts.json").read_text(encoding="utf-8"))
    return YAILSClassifier.load(STORED / "format-2-scripts.yails"), expected


def test_a_stored_model_and_its_export_keep_their_answers(stored):
    model, expected = stored
    rows, exported = expected["rows"], RuleSet.from_json(json.dumps(expected["export"]))
    for each in (model, YAILSClassifier.from_bytes(model.to_bytes())):
        assert each.predict_many(pd.DataFrame(rows)).tolist() == expected["answers"]
    for each in (exported, RuleSet.from_json(exported.to_json())):
        assert list(map(each.predict_one, rows)) == expected["exported_answers"]
        assert each.predict_many(pd.DataFrame(rows)).tolist() == expected["exported_answers"]


def test_a_stored_model_splits_anew_where_it_knew_only_ascii(stored):
    model, _ = stored
    assert model.predict_one({"subject": "我要urgent了"}) == "urgent"
    with pytest.raises(RuleSyntaxError, match="the release that stored it"):
        model.add_rule("IF text contains काम THEN work")


def test_a_stored_model_forgets_a_name_inside_a_clause(stored):
    model, _ = stored
    assert "王小明".encode() in model.to_bytes()
    assert model.forget("text", "王小明").n_examples == 30
    assert "王小明".encode() not in model.to_bytes()
