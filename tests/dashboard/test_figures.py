"""The page's scores, rules and history are the API's."""

import random
import re
from itertools import islice

import pytest
from playwright.sync_api import expect

from tests.dashboard.driving import (
    WRITE_KEY,
    Model,
    button,
    close_to,
    enter,
    loaded,
    open_tab,
    pause,
    payments,
    press,
    question,
    refreshes,
    share,
    signed,
    tab_to,
    visit,
    words,
)


def shares(figures):
    return [share(text) for text in figures.all_inner_texts()]


def test_the_overview(page, trips):
    visit(page, trips)
    info = trips.get()
    for series in ("accuracy", "majority_accuracy", "last_label_accuracy"):
        shown = page.locator(f".legend .{series} dd").inner_text()
        assert share(shown) == close_to(info["metrics"]["recent"][series])
        assert page.locator(f".plot .{series}").get_attribute("d").count("L") > 10
    page.locator(".frame").press("ArrowLeft")
    expect(page.locator(".period")).to_have_text("As it stood after 6,100 examples.")

    rules = trips.get("/rules")["foreground"][:8]
    rows = page.locator(".foreground tbody tr")
    expect(rows.locator(".sentence")).to_have_text([words(rule) for rule in rules])
    expect(page.locator(".base")).to_contain_text("Every rule that fits adds its points")
    longest = rows.first.locator(".meter span").bounding_box()["width"]
    for row, rule in zip(rows.all(), rules, strict=True):
        points, fits, right = row.locator(".figure").all_text_contents()
        assert (points, fits) == (signed(rule["points"]), f"{rule['support']:,.0f}")
        assert share(right) == close_to(rule["consistency"])
        length = row.locator(".meter span").bounding_box()["width"]
        assert length == pytest.approx(longest * abs(rule["points"] / rules[0]["points"]), abs=2)

    open_tab(page, "Rules")
    name, importance = max(info["feature_importances"].items(), key=lambda item: item[1])
    shown_name, shown = page.locator(".importances li").first.inner_text().split()
    assert (shown_name, share(shown)) == (name, close_to(importance))
    expect(page.get_by_text("Distil")).to_have_count(0)  # the scorecard is the short version


def test_a_search_finds_that_condition_and_no_other(page, trips):
    visit(page, trips, "rules")
    rules = trips.get("/rules")["background"]
    background = page.locator(".background")

    def has(rule, text):
        return any(condition["text"] == text for condition in rule["conditions"])

    assert any(has(rule, "weather != rain") for rule in rules)
    rainy = [rule for rule in rules if re.search(r"weather (= |in \{[^}]*)rain", rule["text"])]
    for search, found in [
        ("WALK distance", [r for r in rules if r["label"] == "walk" and "distance" in r["text"]]),
        ("weather=rain then bus", [rule for rule in rainy if rule["label"] == "bus"]),
        ("weather = rain", rainy),
    ]:
        page.get_by_label("Search the rules").fill(search)
        expect(background.locator(".tally")).to_have_text(f"{len(found):,} of {len(rules):,} rules")
    background.get_by_role("button", name="Show").click()
    expect(background.locator(".sentence")).to_have_text([words(rule) for rule in rainy[:203]])


def test_a_search_finds_odd_labels_quoted_words_and_listed_values(page, server):
    model = Model(server)
    texts = ['IF weather in {rain, grêle} THEN ">50K"', 'IF 9 < hour <= 17 THEN "<=50K"']
    listing, ranged = (words(model.post("/rules", text=text)) for text in texts)
    visit(page, model, "rules")
    for search, found in [
        (">50K", [listing]),
        ("<=50K", [ranged]),
        ('"rain"', [listing]),
        ("weather != rain", []),
        ("gre\N{COMBINING CIRCUMFLEX ACCENT}le", [listing]),
        ("weather = rain", [listing]),
        ("hour > 9", [ranged]),
        ("then >50K", [listing]),
    ]:
        page.get_by_label("Search the rules").fill(search)
        expect(page.locator(".foreground .sentence")).to_have_text(found)


def test_a_searched_background_holds_still_and_says_so(page, server):
    stream = seasons()
    model = Model(server, islice(stream, 100))
    visit(page, model, "rules")
    page.get_by_label("Search the rules").fill("then")
    tally = page.locator(".background .tally")
    expect(tally).to_contain_text(" of ")
    loaded(page)
    before = page.locator(".background tbody").inner_text()
    model.teach(islice(stream, 4000))
    expect(page.locator(".held")).to_be_visible()
    assert page.locator(".background tbody").inner_text() == before
    press(page, "Refresh")
    expect(page.locator(".held")).to_be_hidden()
    expect(tally).to_contain_text(f"of {model.get('/rules')['n_background']:,} rules")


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
    pause(page)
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
    for turn, wanted in [(None, first), ("Older", second), ("Newer", first)]:
        if turn:
            press(page, turn)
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


def test_the_history_keeps_the_focus_while_the_model_learns(page, server):
    stream = seasons()
    model = Model(server, islice(stream, 3000))
    visit(page, model, "history")
    first = page.locator(".changes").get_by_role("button").first
    tab_to(first)
    before = page.locator(".changes").inner_text()
    model.teach(islice(stream, 6000))
    expect(page.locator(".record")).to_contain_text("9,000 examples")
    refreshes(page, "/checkpoints")
    expect(first).to_be_focused()
    assert page.locator(".changes").inner_text() == before
    page.keyboard.press("Shift+Tab")
    expect(page.locator(".changes")).not_to_have_text(before, use_inner_text=True)


def test_a_rare_class_leads_with_what_is_caught_and_flagged(phone, fraud):
    visit(phone, fraud)
    card = phone.locator(".performance")
    expect(phone.locator(".intro, .performance").get_by_text("right on")).to_have_count(0)
    expect(card.locator(".accuracy")).to_have_count(0)
    blocks = fraud.get("/timeline", label="fraud")["blocks"]

    def expect_the_figures_up_to(end):
        period = card.locator(".period").inner_text().replace(",", "")
        n = int(re.search(r"(\d+) labelled", period)[1])
        some = [block for block in blocks if end - n < block["n_scored"] <= end]
        keys = ("n_positive", "n_flagged", "n_caught")
        had, flagged, caught = (sum(block[key] for block in some) for key in keys)
        assert f"{had} of them fraud" in period
        wanted = [caught / had, caught / flagged, flagged / n, had / n]
        assert shares(card.locator("dd")) == list(map(close_to, wanted))

    expect_the_figures_up_to(8000)
    card.locator(".frame").last.tap()
    expect(card.locator(".period")).to_contain_text("up to example")
    end = re.search(r"example (\d+)", card.locator(".period").inner_text().replace(",", ""))[1]
    assert 4000 < int(end) < 7000
    expect_the_figures_up_to(int(end))

    open_tab(phone, "Scores")
    classes = fraud.get()["metrics"]["lifetime"]["per_class"]
    rare = next(one for one in classes if one["label"] == "fraud")
    texts = phone.locator(".classes tbody tr").first.locator("td").all_inner_texts()[1:]
    wanted = [close_to(rare[name]) for name in ("recall", "precision", "roc_auc", "pr_auc")]
    assert [share(text) if "%" in text else float(text) for text in texts] == wanted
    expect(phone.locator(".costs .curve")).to_be_visible()
    expect(button(phone, "Use this cost…")).to_have_count(0)


def test_the_traffic_shows_the_share_flagged_and_what_has_drifted(phone, server):
    model = Model(server, payments(3000))
    visit(phone, model)
    card = phone.locator(".traffic")
    expect(card).to_contain_text("No question has come yet")
    model.post("/predict-batch", queries=[{"features": x} for x, _ in payments(1000, seed=1)])
    expect(card).to_contain_text("No feature has drifted")

    rows = [(x | {"hour": None, "amount": x["amount"] + 500}, y) for x, y in payments(1000, seed=2)]
    answers = [answer["label"] for answer in model.query(rows)]
    expect(card.locator("li")).to_have_text(
        [re.compile("hour has drifted a lot.*unknown in 100% of"), re.compile("amount has drifted")]
    )
    expect(card.locator("dt")).to_have_text("Being flagged as fraud")
    assert shares(card.locator("dd")) == [close_to(answers.count("fraud") / 1000)]


def test_a_cost_flags_what_the_card_promised_with_an_experts_rule_in_force(phone, server):
    model = Model(server, payments(4000))
    model.post("/rules", text="IF amount < 50 THEN fraud")
    queries = [{"features": x} for x, _ in payments(1000, seed=1)]

    def share_flagged():
        answers = model.post("/predict-batch", queries=queries)["predictions"]
        return [answer["label"] for answer in answers].count("fraud") / len(answers)

    before = share_flagged()
    visit(phone, model, "scores", key=WRITE_KEY)
    slider, card = phone.get_by_role("slider"), phone.locator(".costs")
    expect(slider).to_have_attribute("aria-valuetext", "1 false alarm")
    tab_to(slider)
    for _ in range(8):
        phone.keyboard.press("ArrowRight")
    expect(card).to_contain_text("A miss costs 9 false alarms")
    expect(card.locator(".today")).not_to_contain_text("…")
    now, promised = shares(card.locator(".today dd"))
    rows = model.get("/thresholds", label="fraud")["thresholds"]
    tenth = next(row for row in rows if row["threshold"] == 0.1)
    assert shares(card.locator(".past dd")) == [close_to(tenth[k]) for k in ("recall", "precision")]

    enter(card, "Use this cost…")
    enter(question(phone, "cost 9 false alarms"), "Change the cost", "Shift+Tab")
    expect(card).to_contain_text("The live model’s cost is 9.")
    expect(button(card, "Use this cost…")).to_be_focused()
    after = share_flagged()
    assert (now, promised) == (close_to(before), close_to(after))
    assert after > before + 0.02

    enter(phone, "Undo")
    expect(card).to_contain_text("The live model’s cost is 1.")
    open_tab(phone, "History")
    settings = ["costs: fraud 9 → none", "costs: none → fraud 9"]
    expect(phone.locator(".setting")).to_have_text(settings)


def test_a_challenger_is_compared_on_the_same_examples_or_the_page_says_so(page, server):
    champion = Model(server)
    challenger = Model(server, follows=champion.name, params={"max_conditions": 1})
    champion.teach(payments(2000))
    checkpoint = champion.post("/checkpoints")
    visit(page, champion, "scores")
    card = page.locator(".challenger")
    link = card.get_by_role("link", name=challenger.name)
    tab_to(link)

    champion.teach(payments(10, seed=1))  # so few that the counts hardly tell of the restore
    losses = [model.get()["metrics"]["lifetime"]["log_loss"] for model in (champion, challenger)]
    expect(card.locator("tr", has_text="Examples").locator("td")).to_have_text(["2,010"] * 2)
    row = card.locator("tr", has_text="Log-loss")
    expect(row.locator("td")).to_have_text([f"{loss:.3f}" for loss in losses])
    expect(link).to_be_focused()
    expect(card.locator(".caution")).to_have_count(0)

    champion.post(f"/checkpoints/{checkpoint['id']}/restore")
    expect(card).to_contain_text(f"may not be the same examples, since {champion.name} went back")
