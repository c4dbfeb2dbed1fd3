"""The review queue, and one stored decision."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.driving import (
    WRITE_KEY,
    Model,
    assert_fits,
    button,
    changes_sent,
    close_to,
    enter,
    payments,
    press,
    refreshes,
    share,
    signed,
    tab_to,
    visit,
)


@pytest.fixture
def model(server):
    model = Model(server, payments(3000), params={"costs": {"fraud": 9}}, outcomes=["review"])
    model.query(payments(400, seed=1))
    return model


def waiting(model, **query):
    return model.get("/decisions", status="waiting", label="fraud", limit=10, **query)


def labels_of(model, decisions):
    return [model.get(f"/decisions/{each['id']}")["true_label"] for each in decisions]


def test_the_likeliest_cases_are_labelled_and_corrected_in_one_key_or_tap(phone, model):
    visit(phone, model, "queue", key=WRITE_KEY)
    decisions, cases = waiting(model)["decisions"], phone.locator(".case")
    ids = [decision["id"] for decision in decisions]
    expect(cases.locator(".id")).to_have_text(ids)
    reasons = [each["text"] + signed(each["points"]) for each in decisions[0]["reasons"]]
    expect(cases.first.locator(".reasons li")).to_have_text(reasons)
    expect(cases.first.locator(".verdict-button")).to_have_text(["ok", "fraud"])
    assert_fits(phone)

    tab_to(cases.first)
    for key in ("2", "ArrowDown", "1"):
        phone.keyboard.press(key)
    expect(cases.nth(3)).to_be_focused()
    truths = ["Labelled fraud.", "Waiting for its label.", "Labelled ok."]
    expect(cases.locator(".truth")).to_contain_text(truths)
    button(cases.first, "ok").tap()
    expect(cases.first.locator(".truth")).to_have_text("Labelled ok, corrected from fraud.")
    assert labels_of(model, decisions[:4]) == ["ok", None, "ok", None]

    refreshes(phone, model.name)
    expect(cases.locator(".id")).to_have_text(ids)  # nothing has moved under the finger
    enter(phone, "Refresh", "Shift+Tab")
    first = waiting(model)
    expect(cases.locator(".id")).to_have_text([each["id"] for each in first["decisions"]])
    press(phone, "Next")
    second = waiting(model, before=first["next"])["decisions"]
    expect(cases.locator(".id")).to_have_text([each["id"] for each in second])
    phone.get_by_label("Status").select_option(label="Labelled")
    expect(cases.locator(".id")).to_have_text([ids[0], ids[2]])


def test_a_colleagues_label_is_shown_before_it_is_replaced(page, model):
    visit(page, model, "queue", key=WRITE_KEY)
    decision, case = waiting(model)["decisions"][0], page.locator(".case").first
    model.post("/label", id=decision["id"], label="fraud")
    sent = changes_sent(page)
    button(case, "ok").dblclick(delay=150)
    expect(case).to_contain_text("Labelled fraud.It was no longer waiting")
    assert (sent, labels_of(model, [decision])) == (["POST"], ["fraud"])
    press(case, "ok")
    expect(case.locator(".truth")).to_have_text("Labelled ok, corrected from fraud.")
    assert labels_of(model, [decision]) == ["ok"]


def test_a_decision_that_a_cost_moved_says_so(page, model):
    model.call("PATCH", json={"params": {"costs": {"fraud": 1e6}}})
    model.post("/rules", text="IF amount < 5 THEN review")  # which makes no third class of it
    id, x = "order 1/2?#", {"amount": 50, "hour": 13, "shop": None}
    answer = model.post("/predict", id=id, features=x, reasons=1)
    chance = next(p["probability"] for p in answer["probabilities"] if p["label"] == "fraud")
    assert answer["label"] == "fraud" and chance < 0.5
    visit(page, model, "queue", key=WRITE_KEY)
    page.get_by_label("Case id").fill(id)
    page.keyboard.press("Enter")
    card = page.locator(".decision")
    expect(card.locator(".verdict .label")).to_have_text("fraud")
    expect(card).to_contain_text("A cost moved this answer: ok is likelier")
    expect(card.locator(".step")).to_contain_text([answer["reasons"][0]["text"]])
    assert share(card.locator(".end").last.inner_text()) == close_to(chance)
    expect(card.locator("dd")).to_have_text(["50", "13", "unknown"])
    press(card, "ok")
    expect(card.locator(".truth")).to_have_text("Labelled ok.")

    page.get_by_label("Case id").fill("never-asked")
    press(page, "Look up")
    expect(card.locator(".problem")).to_contain_text("never-asked")
    expect(card.locator(".verdict")).to_have_count(0)
