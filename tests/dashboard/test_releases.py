"""Making a release, serving it, watching it and going back: on a phone, and by keyboard."""

from playwright.sync_api import expect

from tests.dashboard.driving import (
    WRITE_KEY,
    Model,
    ask,
    assert_fits,
    button,
    close_to,
    enter,
    open_tab,
    payments,
    press,
    question,
    share,
    tab_to,
    visit,
    words,
)

RULE = "IF amount < 5 THEN fraud"


def test_make_compare_serve_and_go_back(phone, server):
    model = Model(server, payments(3000))
    visit(phone, model, "releases", key=WRITE_KEY)
    answering, upcoming = phone.locator(".answering"), phone.locator(".new-release")
    expect(answering).to_have_text("Answering: the live model")
    tab_to(phone.get_by_label("Note"))
    phone.keyboard.type("Approved in <March>")
    tab_to(phone.get_by_label("Author"))
    phone.keyboard.type("Ada")
    enter(phone, "Make a release")
    expect(phone.locator(".release .signature")).to_have_text("“Approved in <March>” · Ada")
    expect(upcoming).to_contain_text("since release 1Nothing has changed")

    rule = model.post("/rules", text=RULE)
    model.call("PATCH", json={"params": {"costs": {"fraud": 5}}})
    differences = [f"Added{words(rule)}decides", "Costfraud1 → 5"]
    expect(upcoming.locator("li")).to_have_text(differences)
    expect(button(phone, "Make a release")).to_be_focused()
    phone.keyboard.press("Enter")
    expect(phone.locator(".release .differences li")).to_have_text(differences)
    assert model.get()["serve"] is None

    enter(phone, "Serve release 2…", "Shift+Tab")
    expect(question(phone, "Serve release 2?")).to_contain_text("5 for a missed fraud")
    assert_fits(phone)
    enter(phone, "Serve release 2", "Shift+Tab")
    expect(answering).to_have_text("Answering: release 2")
    expect(phone.locator(".versions")).to_be_focused()
    expect(button(phone, "Delete…")).to_have_count(0)
    enter(phone, "Serve release 1…")
    enter(phone, "Serve release 1", "Shift+Tab")
    expect(phone.locator(".announcement")).to_contain_text("in place of release 2")
    assert model.get()["serve"] == 1
    enter(phone, "Undo")
    expect(answering).to_have_text("Answering: release 2")

    open_tab(phone, "Overview")
    ask(phone)
    expect(phone.locator(".age")).to_contain_text("Answered by release 2")
    expect(phone.locator(".foreground")).to_contain_text("This is the live model")
    open_tab(phone, "History")
    expect(phone.locator(".setting").first).to_have_text("Answering: release 1 → release 2")

    open_tab(phone, "Releases")
    press(phone, "Serve the live model…")
    press(phone, "Serve the live model")
    expect(answering).to_have_text("Answering: the live model")
    press(phone, "Release 1")
    press(phone, "Delete…")
    expect(question(phone, "Delete release 1?")).to_contain_text("its figures are lost")
    press(phone, "Delete the release")
    expect(phone.locator(".release h2")).to_have_text("Release 2")
    assert [release["id"] for release in model.get("/releases")["releases"]] == [2]

    phone.get_by_label("Most rules").fill("1")
    press(phone, "Make a release")
    expect(phone.locator(".release h2")).to_have_text("Release 3")
    expect(phone.locator(".release .rules tbody tr")).to_have_count(2)  # with the expert's


def test_a_rule_that_no_longer_delivers_is_marked(page, server):
    model = Model(server, payments(6000))
    model.post("/releases")
    visit(page, model, "releases")
    card = page.locator(".release")
    expect(card).to_contain_text("No label has come since it was made")
    mended = ("shop-7", "shop-8")
    model.teach((x, "ok" if x["shop"] in mended else y) for x, y in payments(2000, seed=1))
    expect(card.locator(".scores tr", has_text="Examples")).to_contain_text("2,0002,000")

    release = model.get("/releases/1")
    for row, rule in zip(card.locator(".rules tbody tr").all(), release["rules"], strict=True):
        _, stated, delivered, fitted = row.locator(".figure").all_inner_texts()
        assert share(stated) == close_to(rule["stated"])
        assert (share(delivered), fitted) == (close_to(rule["delivered"]), f"{rule['n_matched']:,}")
        assert "▼" not in delivered or rule["stated"] - rule["delivered"] > 0.05
    expect(card.locator(".significant")).to_contain_text(["▼ 0%"])
    losses = [release[whose]["lifetime"]["log_loss"] for whose in ("metrics", "live_metrics")]
    row = card.locator("tr", has_text="Log-loss")
    expect(row.locator("td")).to_have_text([f"{loss:.3f}" for loss in losses])
