"""Small screens and large models."""

import random
import re

from playwright.sync_api import expect

from tests.dashboard.driving import (
    PHONE,
    WRITE_KEY,
    Model,
    ask,
    assert_fits,
    field,
    open_tab,
    press,
    visit,
)

TABS = ("Overview", "Queue", "Rules", "Releases", "Scores", "History")
MOST_ELEMENTS = 3000  # a page that does not grow with the model stays quick


def each_tab(page):
    for tab in TABS:
        open_tab(page, tab)
        yield tab


def test_a_phone_with_many_features_and_long_names(page, server):
    chance = random.Random(0)
    long_label = "a chargeback requested internationally"
    rows = [{f"f{i}": chance.randrange(100) for i in range(1, 101)} for _ in range(400)]
    rows = [x | {"long" * 30: "word" * 40} for x in rows]
    model = Model(server, [(x, long_label if x["f2"] > 50 else "ok") for x in rows], name="rules")
    model.query([(x, None) for x in rows[:3]])
    model.post("/releases", note="long" * 30)
    page.set_viewport_size(PHONE)
    visit(page, model, key=WRITE_KEY)
    assert page.evaluate("scrollY") == 0
    assert page.get_by_label("Model", exact=True).bounding_box()["width"] > PHONE["width"] / 2

    expect(page.locator(".field .name")).to_have_text([f"f{i}" for i in range(1, 13)])
    page.get_by_label("Find a feature").fill("f77")
    field(page, "f77").fill("5")
    page.get_by_label("Find a feature").fill("")
    expect(field(page, "f77")).to_be_visible()
    press(page.locator(".ask"), "Show all 101")
    expect(page.locator(".field")).to_have_count(101)

    def top_of_form():
        return page.locator(".fields").evaluate("x => x.getBoundingClientRect().top + scrollY")

    before = top_of_form()
    model.teach((x, long_label if x["f3"] > 50 else "ok") for x in rows)
    expect(page.locator(".period")).to_contain_text("800 examples")
    assert top_of_form() == before

    field(page, "f2").fill("99")
    assert ask(page)["f77"] == 5
    expect(page.locator(".verdict")).to_be_in_viewport(ratio=1)
    for _ in each_tab(page):
        assert_fits(page)
        expect(page.locator(".answering")).to_be_in_viewport(ratio=1)
        assert page.evaluate(BROKEN_WORDS, "internationally") == 0


# How many times a word is drawn in more than one piece.
BROKEN_WORDS = """word => [...document.querySelectorAll(".label")].filter(label => {
    const start = label.textContent.indexOf(word), range = new Range();
    if (start < 0) return false;
    range.setStart(label.firstChild, start);
    range.setEnd(label.firstChild, start + word.length);
    return range.getClientRects().length > 1;
}).length"""


def test_150_classes(page, server):
    rows = [({"topic": f"t{i % 150}"}, f"intent-{i % 150}") for i in range(3000)]
    model = Model(server, rows)
    model.query(rows[:20])
    visit(page, model, key=WRITE_KEY)
    expect(page.locator("h1")).to_contain_text("one of 150 labels")
    field(page, "topic").fill("t149")
    reply = model.post("/predict", features=ask(page))
    expect(page.locator(".verdict .label")).to_have_text(reply["label"])
    for _ in each_tab(page):
        assert page.locator("*").count() < MOST_ELEMENTS
    open_tab(page, "Queue")
    case = page.locator(".case").first
    case.get_by_label("Another label").select_option(label="intent-99")
    press(case, "intent-99")
    expect(case.locator(".truth")).to_have_text("Labelled intent-99.")
    open_tab(page, "Scores")
    press(page, "Show all 150")
    expect(page.locator(".classes tbody tr")).to_have_count(150)


def test_thousands_of_categories(page, server):
    rare = [({"card": 10**6 + i}, "ok") for i in range(10_000)]
    common = [({"card": i}, "fraud" if i < 300 else "ok") for i in range(1200)] * 8
    model = Model(server, rare, params={"nominal_attributes": ["card"]})
    model.teach(common)
    cards = ", ".join(str(10**6 + i) for i in range(500))
    model.post("/rules", text=f"IF card in {{{cards}}} THEN fraud")
    visit(page, model)

    field(page, "card").fill("1000499")
    assert 0 < field(page, "card").evaluate("input => input.list.options.length") <= 1000
    assert ask(page) == {"card": 1000499}
    expect(page.locator(".verdict .label")).to_have_text("fraud")
    for _ in each_tab(page):
        assert page.locator("*").count() < MOST_ELEMENTS
    expect(page.locator(".changes")).not_to_contain_text("1000499")
    press(page.locator(".changes"), "500 values")
    expect(page.get_by_role("dialog")).to_contain_text("1000499")


def test_dark_mode(page, trips):
    visit(page, trips)

    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return sum(map(int, re.findall(r"\d+", colour)))

    assert brightness() > 600
    page.emulate_media(color_scheme="dark")
    assert brightness() < 150
    page.emulate_media(color_scheme="light")
