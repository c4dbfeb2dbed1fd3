"""What an analyst does to a model's rules. Every change can be undone, or asks first."""

import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.dashboard.driving import (
    WRITE_KEY,
    Model,
    ask,
    assert_fits,
    button,
    changes_sent,
    close_to,
    enter,
    field,
    hold,
    open_tab,
    pause,
    press,
    question,
    refreshes,
    share,
    visit,
    words,
)
from yails_stream import RuleSet

ROWS = [
    ({"size": size, "colour": colour}, "big" if size > 6 else "red" if colour == "red" else "plain")
    for size in range(1, 10)
    for colour in ("red", "blue", "green")
] * 40
RULE = "IF colour = green AND size > 3 THEN big"


def review_button(page, rule):
    return button(page.locator(".foreground tr", has_text=words(rule)), "Review")


def review(page, rule):
    review_button(page, rule).click()
    return page.get_by_role("dialog").first


def expert_texts(model):
    return [rule["text"] for rule in model.get("/rules")["foreground"] if rule["expert"]]


def pinned_texts(model):
    return [rule["text"] for rule in model.get("/rules")["foreground"] if rule["pinned"]]


def test_preview_add_and_order_rules(page, server):
    model = Model(server, ROWS)
    visit(page, model, "rules", key=WRITE_KEY)
    panel, sent = page.locator(".new-rule"), changes_sent(page)
    text = panel.get_by_label("Rule", exact=True)
    text.fill("IF size >> 3 THEN big")
    press(panel, "Preview")
    refusal = model.server.http.post(
        f"/models/{model.name}/rules/preview", json={"text": "IF size >> 3 THEN big"}
    )
    expect(panel.locator(".problem")).to_have_text(refusal.json()["detail"])

    text.fill("IF sise > 3 THEN bgi")
    press(panel, "Add the rule")
    expect(page.get_by_role("dialog")).to_contain_text("the feature “sise” or the label “bgi”")
    press(page, "Cancel")

    text.fill(RULE)
    press(panel, "Preview")
    support = model.post("/rules/preview", text=RULE)["support"]
    expect(panel).to_contain_text(f"It fits {support:,.0f} remembered examples")
    panel.get_by_label("Author").fill("Ada")
    button(panel, "Add the rule").dblclick(delay=150)
    expect(page.locator(".announcement")).to_contain_text("The rule is added")
    expect(page.locator(".foreground tbody tr").first).to_contain_text("Expertif colour = green")
    expect(panel.locator(".problem")).to_have_count(0)
    assert (sent, expert_texts(model)) == (["POST"], [RULE])
    assert model.get("/rules")["foreground"][0]["author"] == "Ada"

    exception = "IF colour = green AND size > 8 THEN plain"
    text.fill(exception)
    page.get_by_label("Put it before the other").check()
    press(panel, "Add the rule")
    expect(page.locator(".foreground .badge")).to_have_count(2)
    assert expert_texts(model) == [exception, RULE]
    expect(text).to_have_value("")
    press(page, "Undo")
    expect(page.locator(".announcement")).to_contain_text("Undone")
    assert expert_texts(model) == [RULE]

    last = model.post("/rules", text="IF size < 2 THEN red")
    press(review(page, last), "Move up")
    expect(page.locator(".announcement")).to_contain_text("moved up")
    assert expert_texts(model) == [last["text"], RULE]
    press(page, "Undo")
    expect(page.locator(".announcement")).to_contain_text("Undone")
    assert expert_texts(model) == [RULE, last["text"]]


def test_a_rule_on_an_id_that_the_profiles_leave_out_is_refused(page, server):
    rows = [(x | {"ts": n}, y) for n, (x, y) in enumerate(ROWS)]
    model = Model(server, rows, profiles={"time": "ts", "entities": ["colour"]})
    visit(page, model, "rules", key=WRITE_KEY)
    panel = page.locator(".new-rule")
    panel.get_by_label("Rule", exact=True).fill(RULE)
    press(panel, "Add the rule")
    expect(panel.locator(".problem")).to_contain_text("set their keep_ids to true")
    assert expert_texts(model) == []


def test_an_edit_warns_of_slips_before_it_is_saved(phone, server):
    model = Model(server, ROWS)
    rule = model.post("/rules", text=RULE, note="Asked for by the shop")
    visit(phone, model, "rules", key=WRITE_KEY)
    dialog, asking = review(phone, rule), question(phone, "Save this rule?")
    dialog.get_by_text("Edit its wording").click()
    expect(dialog.get_by_label("Rule")).to_have_value(RULE)
    for text, slip in [
        ("IF colour = green THEN Big", "the label “Big”"),
        ("IF color = green THEN big", "the feature “color”"),
        ("IF colour in {blue, gren} THEN big", "“gren” as colour"),
        ("IF size > 90 THEN big", "fits no example"),
    ]:
        dialog.get_by_label("Rule").fill(text)
        press(dialog, "Save as an expert’s rule")
        expect(asking.locator(".caution")).to_contain_text(slip)
        assert_fits(phone)
        phone.keyboard.press("Escape")
        expect(button(dialog, "Save as an expert’s rule")).to_be_focused()
    assert expert_texts(model) == [RULE]

    dialog.get_by_label("Rule").fill("IF colour = blue THEN big")
    press(dialog, "Save as an expert’s rule")
    expect(asking).to_contain_text(f"whose record is lost:{words(rule)}")
    expect(asking.locator(".caution")).to_have_count(0)
    press(asking, "Save as an expert’s rule")
    expect(dialog).to_have_count(0)
    edited = model.get("/rules")["foreground"][0]
    assert (edited["text"], edited["note"]) == ("IF colour = blue THEN big", rule["note"])
    expect(review_button(phone, edited)).to_be_focused()
    open_tab(phone, "History")
    expect(phone.locator(".was")).to_have_text(f"It was {words(rule)}")


def test_a_removal_asks_first_and_cannot_be_cancelled_on_its_way(page, server):
    model = Model(server, ROWS)
    rule = model.post("/rules", text=RULE, author="Ada")
    model.call("PATCH", json={"serve": model.post("/releases")["id"]})
    visit(page, model, "rules", key=WRITE_KEY)
    press(review(page, rule), "Remove…")
    asking = question(page, "Remove this rule?")
    expect(asking).to_contain_text("AdaAn expert wrote this rule")
    expect(asking).to_contain_text("Release 1 is answering, and keeps every rule")
    expect(button(asking, "Cancel")).to_be_focused()
    assert expert_texts(model) == [RULE]

    held = hold(page, "DELETE", f"/rules/{rule['id']}")
    press(asking, "Remove the rule")
    expect(button(asking, "Cancel")).to_be_disabled()
    button(asking, "Cancel").click(force=True)
    for _ in range(2):  # a browser lets a page refuse only the first
        page.keyboard.press("Escape")
    refreshes(page, "/rules")
    expect(asking).to_contain_text("It can no longer be cancelled")
    (request,) = held
    request.continue_()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert expert_texts(model) == []
    expect(page.locator(".all-rules")).to_be_focused()


def test_a_colleagues_pin_or_edit_is_not_lost_unseen(page, server):
    model = Model(server, ROWS)
    learned = model.get("/rules")["foreground"][0]
    written = model.post("/rules", text=RULE)
    visit(page, model, "rules", key=WRITE_KEY)
    pause(page)
    dialog, asking = review(page, learned), question(page, "Remove this rule?")
    press(dialog, "Remove…")
    expect(asking).to_contain_text("The model may learn it again")
    model.post(f"/rules/{learned['id']}/pin")
    press(asking, "Remove the rule")
    expect(asking.locator(".problem")).to_have_text("Someone has just pinned it, so it stays.")
    press(asking, "Cancel")
    press(dialog, "Remove…")
    expect(asking).to_contain_text("Someone has pinned it since this page read it")
    press(asking, "Cancel")
    press(dialog, "Close")
    assert pinned_texts(model) == [learned["text"]]

    model.call("PUT", f"/rules/{written['id']}", json={"text": "IF size > 8 THEN big"})
    press(review(page, written), "Remove…")
    press(asking, "Remove the rule")
    expect(asking.locator(".problem")).to_contain_text("reworded")
    assert expert_texts(model) == ["IF size > 8 THEN big"]


def test_pin_ban_and_allow(page, server):
    model = Model(server, ROWS)
    first, second, *_ = model.get("/rules")["foreground"]
    model.post("/rules", text=RULE)
    visit(page, model, "rules", key=WRITE_KEY)
    enter(review(page, first), "Pin")
    expect(page.locator(".badge", has_text="Pinned")).to_have_count(1)
    expect(review_button(page, first)).to_be_focused()
    assert pinned_texts(model) == [first["text"]]
    enter(page, "Undo")
    expect(page.locator(".badge", has_text="Pinned")).to_have_count(0)

    bans = page.locator(".bans")
    press(review(page, second), "Ban…")
    press(question(page, "Ban this rule?"), "Ban the rule")
    expect(bans.locator("li")).to_contain_text([second["conditions"][0]["text"]])
    assert [rule["text"] for rule in model.get("/rules")["banned_rules"]] == [second["text"]]

    bans.get_by_label("Feature to ban").select_option(label="colour")
    press(bans, "Ban…")
    expect(question(page, "Ban “colour”?")).to_contain_text("1 expert’s rule will sleep")
    assert model.get("/rules")["banned_features"] == []
    press(page, "Ban the feature")
    expect(bans.locator("li").first).to_contain_text("the feature colourAsleepif colour = green")
    model.call("PUT", "/banned-features/size")
    expect(bans.locator("li")).to_have_count(3)

    # The second half of a slow double click lands on the row that has moved up.
    sent = changes_sent(page)
    button(bans, "Allow").first.click()
    expect(page.locator(".announcement")).to_contain_text("“colour” is allowed again")
    button(bans, "Allow").first.dispatch_event("click", {"detail": 2})
    refreshes(page, "/rules")
    assert (sent, model.get("/rules")["banned_features"]) == (["DELETE"], ["size"])


def test_the_downloaded_query_runs_and_says_what_the_page_says(page, server):
    model = Model(server, ROWS)
    model.post("/rules", text="IF size = 1 THEN big")
    model.call("PATCH", json={"serve": model.post("/releases")["id"]})
    visit(page, model)
    cases, answers = [(9, "blue"), (2, "red"), (1, "red")], []
    for size, colour in cases:
        field(page, "size").fill(str(size))
        field(page, "colour").fill(colour)
        ask(page)
        answers.append(page.locator(".verdict .label").inner_text())
        if size == 9:
            chance = share(page.locator(".score").inner_text())
    assert answers == ["big", "red", "big"]

    for tab, name in [("Releases", "release-1"), ("Rules", "rules")]:
        open_tab(page, tab)
        press(page, "Download…")
        page.get_by_label("SQL dialect").select_option(label="SQLite")
        page.get_by_label("Probability of").select_option(label="big")
        page.get_by_label("Table").fill("my parcels")
        press(page, "Download SQL")
        expect(page.locator(".problem")).to_contain_text("Name the table")
        page.get_by_label("Table").fill("parcels")
        files = {}
        for kind in ("SQL", "JSON"):
            with page.expect_download() as download:
                press(page, f"Download {kind}")
            assert download.value.suggested_filename == f"{model.name}-{name}.{kind.lower()}"
            files[kind] = download.value.path().read_text()
        press(page, "Close")
        assert RuleSet.from_json(files["JSON"]).predict_one({"size": 1}) == "big"
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE TABLE parcels (size, colour)")
            database.executemany("INSERT INTO parcels VALUES (?, ?)", cases)
            rows = database.execute(files["SQL"]).fetchall()
        assert [label for _, _, label, _ in rows] == answers
        assert rows[0][-1] == close_to(chance)


def test_checkpoints_say_what_is_lost_and_a_restore_keeps_the_focus(page, server):
    model = Model(server, ROWS[:100])
    for _ in range(6):
        model.post("/checkpoints")
    visit(page, model, "history", key=WRITE_KEY)
    rows = page.locator(".checkpoints li", has_text="On request")
    press(page, "Make one now")
    expect(rows).to_have_count(7)
    expect(page.locator(".checkpoints .outcome")).to_be_empty()
    oldest = rows.last.locator("div").inner_text().removesuffix(" On request")
    press(page, "Make one now")
    expect(page.get_by_role("dialog")).to_contain_text(f"the oldest, of {oldest}, is lost")
    press(page, "Cancel")
    assert model.get("/checkpoints")["checkpoints"][-1]["id"] == 1

    model.teach(ROWS[:50])
    expect(page.locator(".record")).to_contain_text("150 examples")
    enter(rows.first, "Restore…")
    expect(page.get_by_role("dialog")).to_contain_text("It loses what it has learned since")
    assert model.get()["n_learned"] == 150
    enter(page, "Restore the checkpoint", "Shift+Tab")
    expect(page.locator(".record")).to_contain_text("100 examples")
    expect(page.locator(".checkpoints")).to_contain_text("Before a restore")
    expect(button(rows.first, "Restore…")).to_be_focused()


def test_a_read_only_key_sees_and_is_offered_no_change(phone, server):
    model = Model(server, ROWS)
    model.call("PUT", "/banned-features/other")
    model.post("/checkpoints")
    answer = model.query(ROWS[:1])[0]
    for note in ("First", "Second"):
        model.post("/releases", note=note)
    visit(phone, model, "rules")
    sent = changes_sent(phone)
    expect(phone.locator(".new-rule")).to_contain_text("Changes need a read-write key")
    expect(phone.locator(".bans li")).to_have_text(["the feature other"])
    expect(phone.locator(".new-rule, .bans").get_by_role("button")).to_have_count(0)
    dialog = review(phone, model.get("/rules")["foreground"][0])
    expect(dialog.get_by_role("button")).to_have_text(["Close"])
    press(dialog, "Close")

    open_tab(phone, "Releases")
    expect(phone.locator(".release")).to_contain_text("Changes since release 1")
    offered = phone.locator(".tab").get_by_role("button")
    expect(offered).to_have_text(["Release 2", "Release 1", "Download…"])

    open_tab(phone, "Queue")
    case = phone.locator(".case")
    expect(case).to_contain_text(answer["rule"]["text"])
    expect(case.get_by_role("button")).to_have_text(["case-0"])
    case.press("1")
    press(case, "case-0")
    expect(dialog.locator(".verdict .label")).to_have_text(answer["label"])
    expect(dialog).to_contain_text("need a read-write key")
    expect(dialog.get_by_role("button")).to_have_text(["Close"])
    press(dialog, "Close")

    open_tab(phone, "History")
    expect(phone.locator(".checkpoints")).to_contain_text("On request")
    expect(phone.locator(".checkpoints").get_by_role("button")).to_have_count(0)
    assert sent == []
