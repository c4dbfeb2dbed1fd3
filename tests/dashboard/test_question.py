"""The form sends what the reader meant, and the page gives the API's answer."""

import math
import random
import re
from datetime import UTC, date, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.dashboard.driving import (
    PHONE,
    Model,
    ask,
    close_to,
    field,
    open_tab,
    pause,
    press,
    refreshes,
    share,
    signed,
    tab_to,
    visit,
)

BIG = 2**62 + 1


def orders():
    chance = random.Random(0)
    for _ in range(500):
        day = date(2024, 1, 1) + timedelta(chance.randrange(365))
        paid = datetime(2024, 6, 1, tzinfo=UTC) + timedelta(seconds=chance.randrange(86_400))
        x = {
            "day": day.isoformat(),
            "paid": paid.isoformat(),
            "opened": f"{chance.randrange(24):02}:{chance.randrange(60):02}:00",
            "shop": chance.choice([7, 4711, BIG]),
            "zip": chance.choice(["00123", "4711"]),
            "colour": chance.choice(["red", "blue", "blue "]),
            "gift": chance.random() < 0.5,
            "latitude": chance.choice([51.501, 51.539, round(chance.uniform(51.51, 51.53), 4)]),
            "weight": chance.choice([1.5, 2.5, 40, 90, "n/a"]),
            "note": chance.choice(["please refund me", "thank you"]),
        }
        is_odd = x["shop"] == 4711 or (day.month > 9 and paid.hour > 11) or "refund" in x["note"]
        yield x, "fraud" if is_odd else "ok"


@pytest.fixture(scope="module")
def model(server):
    params = {"nominal_attributes": ["shop"], "text_attributes": ["note"]}
    return Model(server, orders(), params=params)


def expect_the_apis_answer(page, model, features):
    reply = model.post("/predict", features=features)
    expect(page.locator(".verdict .label")).to_have_text(reply["label"])
    score, label = page.locator(".score").inner_text().split(" chance of ")
    chances = {one["label"]: one["probability"] for one in reply["probabilities"]}
    assert share(score) == close_to(chances[label])


def test_each_kind_of_value_gets_the_apis_answer(page, model):
    visit(page, model)
    unknown = {feature["name"]: None for feature in model.get()["features"]}
    for question in [  # each field has what is typed, and what is meant
        {
            "day": ("2024-12-20", "2024-12-20"),
            "paid": ("2024-06-01T14:30", "2024-06-01T14:30:00Z"),  # whatever the browser's zone
            "opened": ("9:05", 9 * 3600 + 300),
            "shop": ("4711", 4711),
            "zip": ("4711", "4711"),
            "colour": ("red ", "red"),
            "weight": ("2.5", 2.5),
        },
        {
            "shop": (str(BIG), BIG),
            "zip": ("555", "555"),
            "colour": ('"blue "', "blue "),
            "gift": ("false", False),
            "latitude": (" -1.5e1", -15),
            "weight": ("n/a", "n/a"),
        },
        # A code that is not listed is still a code.
        {"shop": ("999", 999), "colour": ("mauve", "mauve"), "weight": ("B7", "B7")},
        {"shop": ('"999"', "999"), "note": ("a Refund,\nplease", "a Refund,\nplease")},
    ]:
        for name, (typed, _) in question.items():
            field(page, name).fill(typed)
        sent, meant = ask(page), unknown | {name: value for name, (_, value) in question.items()}
        assert sent == meant
        assert all(type(sent[name]) is type(value) for name, value in meant.items())
        expect_the_apis_answer(page, model, sent)
        press(page, "Clear")


def test_unseen_and_absent_values_are_possible_and_marked(page, model):
    visit(page, model)
    field(page, "colour").fill("mauve")
    expect(field(page, "colour")).to_have_accessible_description(
        "Not a value it knows. Sent as text."
    )
    suggested = field(page, "colour").evaluate("x => [...x.list.options].map(o => o.value)")
    assert sorted(suggested) == ['"blue "', "blue", "red"]
    page.get_by_label("shop is absent").check()
    sent = ask(page)
    assert "shop" not in sent and sent["zip"] is None
    expect_the_apis_answer(page, model, sent)
    expect(page.locator(".gaps")).to_contain_text("Absent: shop. Rare or new to it: colour.")


@pytest.mark.parametrize("spell", [str, int])
def test_a_rare_id_is_sent_as_it_was_taught(page, server, spell):
    rows = [({"card": spell(7000 + n)}, "ok" if n % 10 else "fraud") for n in range(500)] * 3
    model = Model(server, rows, params={"nominal_attributes": ["card"]})
    assert model.get()["features"][0]["categories"] == []
    visit(page, model)
    field(page, "card").fill("7010")
    assert ask(page) == {"card": spell(7010)}
    expect(page.locator(".verdict .label")).to_have_text("fraud")


def test_the_form_warns_of_a_misspelt_field_and_keeps_up_with_the_model(page, server):
    x = {f"f{n}": n for n in range(1, 13)}
    model = Model(server, [(x | {"colour": "red"}, "warm"), (x | {"colour": "blue"}, "cold")] * 20)
    visit(page, model)
    page.get_by_label("Find a feature").fill("color")
    press(page, "Add a field of that name")
    expect(field(page, "color")).to_be_focused()
    page.keyboard.type("red")
    expect(field(page, "color")).to_have_accessible_description(re.compile("Check its spelling"))
    ask(page)
    expect(page.locator(".answer .caution")).to_contain_text("The model does not know color")

    page.get_by_label("Find a feature").fill("")
    field(page, "colour").fill("green")
    expect(field(page, "colour")).to_have_accessible_description(re.compile("Not a value it knows"))
    model.teach([(x | {"colour": "green"}, "cold")] * 20)
    expect(field(page, "colour")).to_have_accessible_description("blue, green, red")
    expect(field(page, "colour")).to_have_value("green")
    expect(field(page, "colour")).to_be_focused()


def test_what_cannot_be_read_is_refused(page, model):
    visit(page, model)
    questions = []
    page.on("request", lambda request: request.method == "POST" and questions.append(request))
    for name, typed in [
        ("latitude", "1,5"),
        ("latitude", "800m"),
        ("latitude", "12/20/2024"),
        ("latitude", "0x10"),
        ("latitude", "1e999"),
        ("weight", "1,5"),
        ("opened", "930"),
        ("opened", "25:00"),
        ("gift", "0"),
        ("colour", '"red'),
        ("day", "12"),  # a month, with no day or year
    ]:
        field(page, name).press_sequentially(typed)
        press(page, "Ask")
        expect(field(page, name)).to_have_attribute("aria-invalid", "true")
        expect(field(page, name)).to_be_focused()
        press(page, "Clear")
        expect(page.locator(".refused")).to_have_count(0)
    assert questions == []


def test_a_range_tells_its_ends_apart(page, model):
    visit(page, model)
    expect(field(page, "latitude")).to_have_accessible_description("51.501 to 51.539")


def test_a_feature_that_is_not_listed_can_be_named(page, server):
    rows = [({f"w{i % 200}": 1}, "even" if i % 2 == 0 else "odd") for i in range(3000)]
    model = Model(server, rows)
    visit(page, model)
    for name in ("w199", "no such word"):
        page.get_by_label("Find a feature").fill(name)
        if field(page, name).count() == 0:
            press(page, "Add a field of that name")
        field(page, name).fill("1")
    sent = ask(page)
    assert sent == {"w199": 1, "no such word": 1}  # the other counts are absent
    expect_the_apis_answer(page, model, sent)


def test_an_answer_is_marked_once_its_question_or_model_has_changed(page, server):
    model = Model(server, [({"size": 1}, "small")])
    visit(page, model)
    field(page, "size").fill("3")
    ask(page)
    expect(page.locator(".answer")).to_contain_text("the only label it has seen")
    model.teach([({"size": 9}, "large")])
    expect(page.locator(".age")).to_contain_text("The model has changed since")
    field(page, "size").fill("4")
    expect(page.locator(".old .age")).to_contain_text("The question has changed")


def test_the_rules_behind_an_answer_are_one_click_further(page, trips):
    visit(page, trips)
    typed = {"distance_km": "7", "weather": "rain", "luggage": "none", "hour": "8"}
    for name, text in typed.items():
        field(page, name).fill(text)
    reply = trips.post("/predict", features=ask(page), explain=True)
    rows = [text.split() for text in page.locator(".odds li").all_inner_texts()]
    wanted = {one["label"]: close_to(one["probability"]) for one in reply["probabilities"]}
    assert {label: share(text) for label, text in rows} == wanted

    expect(page.locator(".contributions")).to_be_hidden()
    page.get_by_text("The rules behind it").click()
    refreshes(page, "/rules")
    expect(page.get_by_text(f"Each rule’s points for {reply['label']}")).to_be_visible()
    points = sorted((c["points"] for c in reply["explanation"]["contributions"]), key=abs)[::-1]
    expect(page.locator(".contributions .figure")).to_have_text(list(map(signed, points[:25])))


@pytest.mark.parametrize("size", [{"width": 1366, "height": 650}, PHONE], ids=["laptop", "phone"])
def test_the_reasons_are_a_waterfall_that_comes_into_sight(page, fraud, size):
    page.set_viewport_size(size)
    visit(page, fraud)
    for name, text in {"amount": "950", "hour": "3", "shop": "shop-20"}.items():
        field(page, name).fill(text)
    reply = fraud.post("/predict", features=ask(page), explain=True)
    for part in (".verdict", ".waterfall ol"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    expect(page.locator(".waterfall h3")).to_have_text("Points for fraud over ok")
    base, reasons = (reply["explanation"][key] for key in ("base", "reasons"))
    assert {reason["feature"] for reason in reasons[:2]} == {"amount", "hour"}
    start, first, second, *_, end = page.locator(".waterfall li").all()
    for row, reason in zip((first, second), reasons, strict=False):
        expect(row).to_have_text(reason["text"] + signed(reason["points"]))
    expect(start.locator(".figure")).to_have_text(signed(base))
    assert share(start.inner_text()) == close_to(1 / (1 + math.exp(-base)))
    expect(end.locator(".figure")).to_have_text(signed(base + sum(r["points"] for r in reasons)))
    assert share(end.inner_text()) == share(page.locator(".score").inner_text())

    dot, one, two = (row.locator(".meter span").bounding_box() for row in (start, first, second))
    assert one["x"] == pytest.approx(dot["x"] + dot["width"] / 2, abs=1)
    assert two["x"] == pytest.approx(one["x"] + one["width"], abs=1)

    page.get_by_text("The rules behind it").click()  # they count for fraud too, whatever the answer
    points = page.locator(".contributions li", has_text="amount").first.locator(".figure")
    expect(points).to_contain_text("+")


@pytest.mark.parametrize("keep_ids", [True, False])
def test_with_profiles_the_form_asks_for_the_raw_event(page, server, keep_ids):
    start, rows = datetime(2024, 6, 1, tzinfo=UTC), []
    for visit_number in range(901):  # each twentieth is a burst, which is fraud from its third on
        for n in range(1 if visit_number % 20 else 6):
            time = start + timedelta(seconds=1000 * visit_number + n)
            x = {"ts": time.isoformat(), "card": f"c{visit_number % 97}", "amount": 5}
            rows.append((x, "fraud" if n >= 2 else "ok"))
    profiles = {"time": "ts", "entities": ["card"], "keep_ids": keep_ids}
    model = Model(server, rows, profiles=profiles)
    visit(page, model)
    expect(page.locator(".field .name")).to_have_text(["amount", "card", "ts"])
    field(page, "card").fill(x["card"])
    ask(page)
    expect(page.locator(".answer .caution")).to_contain_text("Without ts")

    field(page, "ts").fill(f"{time + timedelta(seconds=1):%Y-%m-%dT%H:%M:%S}")
    sent = ask(page)
    assert sent.keys() == x.keys()
    expect_the_apis_answer(page, model, sent)
    expect(page.locator(".verdict .label")).to_have_text("fraud")
    expect(page.locator(".answer .caution")).to_have_count(0)
    reason = model.post("/predict", features=sent, reasons=1)["reasons"][0]
    definition = model.get()["derived_features"][reason["feature"]]
    expect(page.locator(".step").first).to_contain_text(definition)


def test_the_papers_learner_shows_the_rule_that_decided(page, server):
    rows = [({"size": size}, "big" if size > 5 else "small") for size in range(10)] * 40
    model = Model(server, rows, params={"combination": "best"})
    model.post("/releases")
    visit(page, model)
    field(page, "size").fill("9")
    ask(page)
    expect(page.locator(".decider .sentence")).to_contain_text("then big")
    expect(page.locator(".waterfall")).to_have_count(0)
    pause(page)  # which reads and describes every tab
    open_tab(page, "Releases")
    expect(page.locator(".release .base")).to_contain_text("gives its label outright")


def test_markup_stays_text_and_the_keyboard_is_enough(page, server):
    feature = '<img src=x onerror="document.title=1">'
    label = "<b>bold</b><script>document.title=2</script>"
    category = "<i>slanted</i> & more"
    rows = [
        ({feature: size, "kind": kind}, label if size > 4 and kind == category else "plain")
        for size in range(1, 9)
        for kind in (category, "other")
    ]
    model = Model(server, rows * 60)
    visit(page, model)
    expect(page.locator("h1")).to_contain_text(label)
    expect(page.locator(".foreground")).to_contain_text("<img src=x onerror=")

    tab_to(field(page, feature))
    page.keyboard.type("8")
    tab_to(field(page, "kind"))
    page.keyboard.type(category)
    page.keyboard.press("Enter")
    expect(page.locator(".verdict .label")).to_have_text(label)

    review = page.get_by_role("button", name="Review").first
    tab_to(review)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("A learned rule")
    page.keyboard.press("Escape")
    expect(review).to_be_focused()

    tab_to(page.get_by_role("link", name="Rules", exact=True), key="Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".all-rules")).to_contain_text(label)
    assert page.locator("main img, main script, main i").count() == 0
    assert page.title() == f"{model.name} · YAILS"
