"""The form sends what the reader meant, and the page gives the API's answer."""

import random
from datetime import UTC, date, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.dashboard.driving import Model, ask, field, press, share, visit

BIG = 2**62 + 1


def orders():
    chance = random.Random(0)
    for _ in range(1500):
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
    rows = [text.split() for text in page.locator(".odds li").all_inner_texts()]
    wanted = {one["label"]: one["probability"] for one in reply["probabilities"]}
    assert {label: share(text) for label, text in rows} == pytest.approx(wanted, abs=0.0051)


def test_each_kind_of_value_gets_the_apis_answer(page, model):
    visit(page, model)
    unknown = {feature["name"]: None for feature in model.get()["features"]}
    for name, typed, meant in [
        ("day", "2024-12-20", "2024-12-20"),
        ("paid", "2024-06-01T14:30", "2024-06-01T14:30:00Z"),  # whatever the browser's zone
        ("opened", "9:05", 9 * 3600 + 300),
        ("shop", "4711", 4711),
        ("shop", str(BIG), BIG),
        ("shop", "999", 999),  # a code that is not listed is still a code
        ("shop", '"999"', "999"),
        ("zip", "4711", "4711"),
        ("zip", "555", "555"),
        ("colour", "red ", "red"),
        ("colour", '"blue "', "blue "),
        ("colour", "mauve", "mauve"),
        ("gift", "false", False),
        ("latitude", " -1.5e1", -15),
        ("weight", "2.5", 2.5),
        ("weight", "n/a", "n/a"),
        ("note", "a Refund,\nplease", "a Refund,\nplease"),
    ]:
        field(page, name).fill(typed)
        sent = ask(page)
        assert sent == unknown | {name: meant}
        assert type(sent[name]) is type(meant)
        expect_the_apis_answer(page, model, sent)
        field(page, name).fill("")


def test_unseen_and_absent_values_are_possible_and_marked(page, model):
    visit(page, model)
    field(page, "colour").fill("mauve")
    expect(field(page, "colour")).to_have_accessible_description(
        "Not a value it knows. Sent as text."
    )
    page.get_by_label("shop is absent").check()
    sent = ask(page)
    assert "shop" not in sent and sent["zip"] is None
    expect_the_apis_answer(page, model, sent)
    expect(page.locator(".gaps")).to_contain_text("Absent: shop. Rare or new to it: colour.")

    suggested = field(page, "colour").evaluate("x => [...x.list.options].map(o => o.value)")
    assert sorted(suggested) == ['"blue "', "blue", "red"]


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
    expect(page.locator(".against")).to_have_count(0)
    model.teach([({"size": 9}, "large")])
    expect(page.locator(".age")).to_contain_text("The model has changed since")
    field(page, "size").fill("4")
    expect(page.locator(".old .age")).to_contain_text("The question has changed")


def test_the_reasons_agree_with_the_answer_during_the_bus_strike(page, trips):
    visit(page, trips)
    typed = {"distance_km": "7", "weather": "rain", "luggage": "none", "hour": "8"}
    for name, text in typed.items():
        field(page, name).fill(text)
    reply = trips.post("/predict", features=ask(page), explain=True)

    answer = reply["label"]
    expect(page.locator(".leader .label")).to_have_text(answer)
    for condition in page.locator(".leader .condition").all_inner_texts():
        assert condition[2:] in reply["rule"]["text"]
    for_it = tuple(f"{then} {answer}" for then in ("then", "then points for", "then more likely"))
    for text in page.locator(":is(.leader, .for) .sentence").all_text_contents():
        assert text.endswith(for_it)
    for text in page.locator(".against .sentence").all_text_contents():
        assert not text.endswith(for_it)
    others = [
        c for c in reply["explanation"]["contributions"] if c["rule"]["id"] != reply["rule"]["id"]
    ]
    assert others
    expect(page.locator(".for li")).to_have_count(min(25, sum(c["share"] > 0 for c in others)))
    expect(page.locator(".against li")).to_have_count(min(25, sum(c["share"] < 0 for c in others)))


def test_an_answer_shows_its_reasons_for_the_rare_class(page, payments):
    visit(page, payments)
    for name, text in {"card_age_days": "10", "hour": "3", "amount": "20"}.items():
        field(page, name).fill(text)
    reasons = payments.post("/predict", features=ask(page), reasons=99)["reasons"]
    expect(page.locator(".why h3")).to_have_text("Points for fraud over ok")
    lines = [
        f"{each['points']:+.2f}".replace("-", "\N{MINUS SIGN}") + each["text"] for each in reasons
    ]
    assert lines
    expect(page.locator(".why li")).to_have_text(lines)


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

    tab_to(page, field(page, feature))
    page.keyboard.type("8")
    tab_to(page, field(page, "kind"))
    page.keyboard.type(category)
    page.keyboard.press("Enter")
    expect(page.locator(".verdict .label")).to_have_text(label)

    review = page.get_by_role("button", name="Review").first
    tab_to(page, review)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("A learned rule")
    page.keyboard.press("Escape")
    expect(review).to_be_focused()

    tab_to(page, page.get_by_role("link", name="Rules", exact=True), key="Shift+Tab")
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_role("button", name="Distill the rules"))
    page.keyboard.press("Enter")
    expect(page.locator(".distilled")).to_contain_text(label)
    assert page.locator("main img, main script, main i").count() == 0
    assert page.title() == f"{model.name} · YAILS"


def tab_to(page, control, key="Tab"):
    for _ in range(80):
        page.keyboard.press(key)
        if control.evaluate("node => node === document.activeElement"):
            return
    pytest.fail(f"the keyboard does not reach {control}")
