"""The page's scores, rules and history are the API's."""

import random
from itertools import islice

import pytest
from playwright.sync_api import expect

from tests.dashboard.driving import WRITE_KEY, Model, press, share, visit, words
from yails_service.demo.payments import payment_stream


def close_to(figure):
    return pytest.approx(figure, abs=0.0051)


def test_the_overview(page, trips):
    visit(page, trips)
    info = trips.get()
    for series in ("accuracy", "majority_accuracy", "last_label_accuracy", "foreground_share"):
        shown = page.locator(f".legend .{series} dd").inner_text()
        assert share(shown) == close_to(info["metrics"]["recent"][series])
        assert page.locator(f".plot .{series}").get_attribute("d").count("L") > 10
    expect(page.locator(".rare")).to_have_count(0)
    page.locator(".plot").press("ArrowLeft")
    expect(page.locator(".period")).to_have_text("As it stood after 6,100 examples.")

    rules = trips.get("/rules")["foreground"][:8]
    rows = page.locator(".foreground tbody tr")
    expect(rows.locator(".sentence")).to_have_text([words(rule) for rule in rules])
    points, support, right, lift, record = rows.first.locator(".figure").all_inner_texts()
    assert float(points) == close_to(rules[0]["points"])
    expect(page.locator(".base")).to_contain_text("Every rule that fits adds its points")
    assert support == f"{rules[0]['support']:,.0f}"
    assert share(right) == close_to(rules[0]["consistency"])
    assert float(lift[:-1]) == pytest.approx(rules[0]["lift"], abs=0.051)
    assert record.endswith(f" of {rules[0]['n_matched']:,}") or not rules[0]["n_matched"]

    name, importance = max(info["feature_importances"].items(), key=lambda item: item[1])
    shown_name, shown = page.locator(".importances li").first.inner_text().split()
    assert (shown_name, share(shown)) == (name, close_to(importance))


def test_a_search_finds_that_condition_and_no_other(page, trips):
    visit(page, trips, "rules")
    rules = trips.get("/rules")["background"]
    background = page.locator(".background")

    def has(rule, text):
        return any(condition["text"] == text for condition in rule["conditions"])

    assert any(has(rule, "weather != rain") for rule in rules)
    rainy = [rule for rule in rules if has(rule, "weather = rain")]
    for search, found in [
        ("WALK distance", [r for r in rules if r["label"] == "walk" and "distance" in r["text"]]),
        ("weather=rain then bus", [rule for rule in rainy if rule["label"] == "bus"]),
        ("weather = rain", rainy),
    ]:
        page.get_by_label("Search the rules").fill(search)
        expect(background.locator(".tally")).to_have_text(f"{len(found):,} of {len(rules):,} rules")
    press(background, f"Show all {len(rainy):,}")
    expect(background.locator(".sentence")).to_have_text([words(rule) for rule in rainy])


def test_a_searched_background_holds_still_and_says_so(page, server):
    stream = seasons()
    model = Model(server, islice(stream, 100))
    visit(page, model, "rules")
    page.get_by_label("Search the rules").fill("then")
    tally = page.locator(".background .tally")
    expect(tally).to_contain_text(" of ")
    before = page.locator(".background tbody").inner_text()
    model.teach(islice(stream, 4000))
    expect(page.locator(".held")).to_be_visible()
    assert page.locator(".background tbody").inner_text() == before
    press(page, "Refresh")
    expect(page.locator(".held")).to_be_hidden()
    expect(tally).to_contain_text(f"of {model.get('/rules')['n_background']:,} rules")


def test_the_short_versions_figures_follow_its_order(page, server):
    chance = random.Random(0)
    rows = [{"a": chance.randrange(10), "b": chance.randrange(10)} for _ in range(600)]
    labels = ["x" if x["a"] > 4 else "y" if x["b"] > 2 else "z" for x in rows]
    visit(page, Model(server, zip(rows, labels, strict=True)), "rules")
    press(page, "Distill the rules")
    right = page.locator(".distilled [data-name=Right]")
    expect(right.nth(1)).to_be_visible()
    assert set(right.all_inner_texts()) == {"100%"}


def seasons():
    """Two concepts that take turns, each slow enough to learn that recalling it pays."""
    chance = random.Random(0)
    for sign in (1, -1) * 3:
        for _ in range(3000):
            x = {"a": chance.randrange(6), "b": chance.randrange(6)}
            yield x, ("low", "middle", "high")[(x["a"] + sign * x["b"]) % 3]


def test_the_history_is_whole_and_marks_the_return_of_old_rules(page, server):
    stream = seasons()
    model = Model(server, islice(stream, 100))
    visit(page, model, "history")
    press(page, "Pause")
    model.teach(stream)
    expect(page.locator(".record")).to_contain_text("from 100 examples")
    press(page, "Resume")

    n_up, n_down = (
        len(model.get("/history", kind=kind, limit=1000)["changes"])
        for kind in ("promotion", "demotion")
    )
    totals = f"{n_up} promotions and {n_down} demotions so far."
    expect(page.locator(".totals")).to_have_text(totals)
    promotions = model.get("/history", kind="promotion", limit=12)["changes"]
    page.get_by_label("Kind of change").select_option("Promoted")
    expect(page.locator(".change")).to_have_text(["Promoted"] * len(promotions))

    page.get_by_label("Kind of change").select_option("All changes")
    first = model.get("/history", limit=12)
    second = model.get("/history", limit=12, before=first["next"])
    for button, wanted in [(None, first), ("Older", second), ("Newer", first)]:
        if button:
            press(page, button)
        sentences = [words(change["rule"]) for change in wanted["changes"] if change["rule"]]
        expect(page.locator(".changes .sentence")).to_have_text(sentences)
    page.locator(".changes").get_by_role("button").first.click()
    then = model.get("/rules", at=first["changes"][0]["time"])["foreground"]
    expect(page.locator("dialog .sentence")).to_have_text([words(rule) for rule in then])
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Overview").click()
    recalls = model.get("/history", kind="recall")["changes"]
    assert recalls
    expect(page.locator(".recall-mark")).to_have_count(len(recalls))


def test_a_rare_class_leads_and_has_its_own_figures(page, payments):
    visit(page, payments)
    classes = payments.get()["metrics"]["lifetime"]["per_class"]
    fraud = next(one for one in classes if one["label"] == "fraud")
    wanted = [close_to(fraud[name]) for name in ("recall", "precision", "roc_auc", "pr_auc")]

    def read(texts):
        return [share(text) if "%" in text else float(text) for text in texts]

    expect(page.locator(".rare .label")).to_have_text("fraud")
    assert read(page.locator(".rare dd").all_inner_texts()) == wanted
    page.get_by_role("link", name="Scores").click()
    row = page.locator(".classes tbody tr").first
    expect(row).to_contain_text("fraud")
    assert read(row.locator("td").all_inner_texts()[1:]) == wanted
    expect(page.locator(".costs .curve")).to_be_visible()
    expect(page.get_by_role("button", name="Use this cost")).to_have_count(0)


def test_choose_a_cost_on_the_curve_and_compare_a_challenger(page, either_server):
    champion = Model(either_server)
    challenger = Model(either_server, follows=champion.name, params={"max_conditions": 1})
    champion.teach(islice(payment_stream(), 4000))
    visit(page, champion, "scores", key=WRITE_KEY)

    row = page.locator(".challenger tr", has_text="Log-loss")
    losses = [model.get()["metrics"]["lifetime"]["log_loss"] for model in (champion, challenger)]
    expect(row.locator("td")).to_have_text([f"{loss:.3f}" for loss in losses])

    slider = page.get_by_role("slider")
    expect(slider).to_have_attribute("aria-valuetext", "1 false alarm")
    for _ in range(8):
        slider.press("ArrowRight")
    expect(page.locator(".costs")).to_contain_text("A miss costs 9 false alarms")
    rows = champion.get("/thresholds", label="fraud")["thresholds"]
    tenth = next(row for row in rows if row["threshold"] == 0.1)
    shown = [share(text) for text in page.locator(".costs dd").all_inner_texts()]
    assert shown == [close_to(tenth[name]) for name in ("recall", "precision", "share_flagged")]
    press(page, "Use this cost…")
    press(page.get_by_role("dialog"), "Change the cost")
    expect(page.locator(".costs")).to_contain_text("The model now puts it at 9.")
    assert champion.get()["params"]["costs"] == {"fraud": 9}
