"""An analyst's work over HTTP and on the command line."""

import json
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest

from tests.rules.payments import new_model, payments, teach
from tests.service.inside import running
from yails_stream import RuleSet, YAILSClassifier

pytestmark = pytest.mark.anyio

MODEL = "/models/default"
EXPERT = "IF country = XX AND amount >= 500 THEN review"
SUSPECT = {"country": "XX", "amount": 500}


@pytest.fixture(scope="module")
def file():
    return teach(new_model(), payments(3_000)).to_bytes()


@pytest.fixture
async def taught(api, file):
    (await api.put(f"{MODEL}/snapshot", content=file)).raise_for_status()
    return api


async def send(api, method, path, status=200, text=None, **params):
    body = {} if text is None else {"text": text}
    response = await api.request(method, MODEL + path, json=body, params=params)
    assert response.status_code == status, response.text
    return response.json()


async def test_rules_come_with_their_operators_and_bounds(taught, file):
    model = YAILSClassifier.from_bytes(file)
    listed = await send(taught, "GET", "/rules", background=2)
    assert [rule["text"] for rule in listed["foreground"]] == list(map(str, model.foreground))
    assert (len(listed["background"]), listed["n_background"]) == (2, model.n_background)

    text = 'IF a >= 1.5 AND signed up < 2024-02-25 AND vip != true AND note contains "x" THEN ok'
    previewed = await send(taught, "POST", "/rules/preview", text=text)
    a, day, vip, note = previewed["conditions"]
    assert (a["operator"], a["lower"], a["upper"]) == (">=", 1.5, None)
    assert (day["operator"], day["upper"]) == ("<", "2024-02-25T00:00:00Z")
    assert (vip["operator"], vip["values"], note["word"]) == ("!=", [True], "x")
    assert (previewed["unknown_features"], previewed["new_label"]) == (["a"], False)
    assert await send(taught, "GET", "/rules", background=2) == listed


async def test_the_sql_can_be_a_whole_query(taught, file):
    rules, (x, _) = YAILSClassifier.from_bytes(file).freeze(), next(iter(payments(1)))
    asked = {"format": "sql", "probability_of": "fraud"}
    query = await taught.get(f"{MODEL}/export", params=asked | {"table": "main.paid"})
    with closing(sqlite3.connect(":memory:")) as database:
        columns = ", ".join(f'? AS "{name}"' for name in x)
        database.execute(f"CREATE TABLE paid AS SELECT {columns}", list(x.values()))
        *_, label, chance = database.execute(query.text).fetchone()
    assert label == rules.predict_one(x)
    assert chance == pytest.approx(rules.predict_proba_one(x)["fraud"])
    await send(taught, "GET", "/export", 422, table="paid; --", **asked)


async def test_add_edit_and_remove(taught):
    added = await send(taught, "POST", "/rules", 201, EXPERT)
    assert (added["text"], added["expert"], added["new_label"]) == (EXPERT, True, True)
    answer = await taught.call("predict", features=SUSPECT)
    assert (answer["label"], answer["source"]) == ("review", "expert")

    path = f"/rules/{added['id']}"
    edited = await send(taught, "PUT", path, text="IF country = XX THEN fraud", version=1)
    assert (edited["id"], edited["version"]) == (added["id"], 2)
    await send(taught, "DELETE", path, 409, version=1)
    assert (await taught.call("predict", features=SUSPECT))["label"] == "fraud"
    await send(taught, "DELETE", path)
    await send(taught, "DELETE", path, 404)
    assert (await taught.call("predict", features=SUSPECT))["source"] != "expert"


async def test_changes_survive_a_crash_and_reach_the_export(url, file):
    odd_name = "a/b ?#%é"
    async with running(url, crash=True) as api:
        await api.put(f"{MODEL}/snapshot", content=file)
        first, second, *_ = (await send(api, "GET", "/rules"))["foreground"]
        await send(api, "POST", "/rules", 201, EXPERT)
        await send(api, "POST", f"/rules/{first['id']}/pin")
        await send(api, "POST", f"/rules/{second['id']}/ban")
        await send(api, "PUT", f"/banned-features/{quote(odd_name, safe='')}")
        before = await send(api, "GET", "/rules")
    async with running(url) as api:
        assert await send(api, "GET", "/rules") == before
        experts = [rule["text"] for rule in before["foreground"] if rule["expert"]]
        pinned = [rule["text"] for rule in before["foreground"] if rule["pinned"]]
        assert (experts, pinned) == ([EXPERT], [first["text"]])
        assert [rule["text"] for rule in before["banned_rules"]] == [second["text"]]
        assert before["banned_features"] == [odd_name]

        rules = RuleSet.from_json((await api.get(f"{MODEL}/export?format=json")).text)
        assert rules == YAILSClassifier.from_bytes(await api.export()).freeze()
        assert rules.predict_one(SUSPECT) == "review"
        sql = f"{MODEL}/export?format=sql&dialect=postgres"
        assert (await api.get(sql)).text == rules.to_sql("postgres")
        chance = rules.to_sql("postgres", probability_of="fraud")
        assert (await api.get(f"{sql}&probability_of=fraud")).text == chance

        await send(api, "DELETE", f"/rules/{second['id']}/ban")
        await send(api, "DELETE", f"/banned-features/{quote(odd_name, safe='')}")
        after = await send(api, "GET", "/rules")
        assert after["banned_rules"] == after["banned_features"] == []


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("IF amount > lots THEN fraud", "at 'lots' (character 13)"),
        ("IF amount > 5 THEN (a, b)", "label"),
        (f"IF amount > 5 THEN {2**70}", "label"),
        ('IF country = "\\ud800" THEN fraud', "Unicode"),
    ],
)
async def test_a_bad_rule_is_refused_and_not_logged(api, text, hint):
    for path in "/rules", "/rules/preview":
        assert hint in (await send(api, "POST", path, 422, text))["detail"]
    assert (await api.info())["seq"] == 0


async def test_odd_rules_are_kept_in_the_log_and_the_history(url):
    texts = [
        f"IF code in {{{2**70}, inf, 2024-02-25, 09:30, 1.5}} AND a > -inf THEN 1",
        'IF (a, 1) = "\\u0000" AND 7 > 0 AND true is a number THEN "\\u0000"',
    ]
    async with running(url) as api:
        added = [(await send(api, "POST", "/rules", 201, text))["text"] for text in texts]
    async with running(url) as api:
        assert [rule["text"] for rule in (await send(api, "GET", "/rules"))["foreground"]] == added
        assert {c["rule"]["text"] for c in await api.history(kind="add_rule")} == set(added)
        assert len((await send(api, "GET", "/export"))["rules"]) == 2


async def test_a_bad_export_is_refused(taught):
    refusal = await send(taught, "GET", "/export", 422, format="sql", dialect="mysql")
    assert "sqlite, postgres, duckdb, spark" in refusal["detail"]
    await send(taught, "GET", "/export", 404, format="sql", probability_of="spam")
    await send(taught, "GET", "/export", 422, dialect="postgres")
    await send(taught, "GET", "/export", 422, format="xml")


async def test_a_read_only_key_reads_and_exports_only(sqlite):
    async with running(sqlite, api_key="writer-0123456789", read_key="reader-0123456789") as api:
        api.headers["Authorization"] = "Bearer reader-0123456789"
        await send(api, "GET", "/rules")
        await send(api, "GET", "/export")
        for path in "/rules", "/rules/preview", "/rules/1/pin", "/rules/1/ban":
            await send(api, "POST", path, 403, EXPERT)
        for method in "PUT", "DELETE":
            await send(api, method, "/rules/1", 403, EXPERT)
            await send(api, method, "/banned-features/predict", 403)


def test_the_command_line_lists_and_exports(yails, file):
    model = YAILSClassifier.from_bytes(file)
    model.add_rule(EXPERT)
    model.ban_feature("sex")
    model.save("model")
    rules = model.freeze()

    def printed(*options, status=0):
        return yails("rules", "model", *options, status=status).output.strip()

    assert f"{EXPERT}  [expert]" in printed() and "Banned features: sex" in printed()
    assert json.loads(printed("--json"))["banned_features"] == ["sex"]
    assert printed("--sql") == rules.to_sql("sqlite")
    chance = rules.to_sql("postgres", probability_of="fraud")
    assert printed("--sql", "postgres", "--probability-of", "fraud") == chance
    assert RuleSet.from_json(printed("--frozen")) == rules
    assert printed("--sql", "duckdb") == rules.to_sql("duckdb")
    assert "sqlite, postgres, duckdb, spark" in printed("--sql", "mysql", status=1)
    assert "go with --sql" in printed("postgres", status=1)


async def test_a_long_list_is_whole_only_where_it_is_reviewed(api):
    shops = [f"shop{number}@mall.example" for number in range(2000)]
    text = f"IF shop in {{{', '.join(shops)}}} THEN fraud"
    await send(api, "POST", "/rules", 201, text)
    assert (await send(api, "GET", "/rules"))["foreground"][0]["text"] == text

    answer = await api.call("predict", features={"shop": shops[-1]}, explain=True, id="q")
    summary = f"IF shop in {{{', '.join(shops[:3])}, … 1997 more}} THEN fraud"
    (part,) = answer["explanation"]["contributions"]
    assert answer["rule"]["text"] == part["rule"]["text"] == summary
    assert (part["met"][0]["values"], part["met"][0]["n_values"]) == (shops[:500], 2000)

    await api.call("forget", feature="shop", value=shops[1])
    decision = await send(api, "GET", "/decisions/q")
    assert decision["rule"]["text"] == summary.replace(shops[1], "_forgotten_")
