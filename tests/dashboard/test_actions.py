"""What an analyst does to a model, with a read-write key, with a read-only one, and with none."""

import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.dashboard.driving import WRITE_KEY, Model, press, visit, words
from yails_stream import RuleSet

ROWS = [
    ({"size": size, "colour": colour}, "big" if size > 6 else "red" if colour == "red" else "plain")
    for size in range(1, 10)
    for colour in ("red", "blue", "green")
] * 40
RULE = "IF colour = green AND size > 3 THEN big"


def review(page, rule):
    press(page.locator(".foreground tr", has_text=words(rule)), "Review")
    return page.get_by_role("dialog")


def expert_texts(model):
    return [rule["text"] for rule in model.get("/rules")["foreground"] if rule["expert"]]


def test_preview_add_edit_and_remove_a_rule(page, either_server):
    model = Model(either_server, ROWS)
    visit(page, model, "rules", key=WRITE_KEY)
    panel = page.locator(".new-rule")
    panel.get_by_label("Rule").fill("IF size >> 3 THEN big")
    press(panel, "Preview")
    refusal = model.server.http.post(
        f"/models/{model.name}/rules/preview", json={"text": "IF size >> 3 THEN big"}
    )
    expect(panel.locator(".problem")).to_have_text(refusal.json()["detail"])

    panel.get_by_label("Rule").fill("IF sise > 3 THEN bgi")
    press(panel, "Preview")
    expect(panel).to_contain_text("has not seen the feature “sise” or the label “bgi”")

    panel.get_by_label("Rule").fill(RULE)
    press(panel, "Preview")
    support = model.post("/rules/preview", text=RULE)["support"]
    expect(panel).to_contain_text(f"It fits {support:,.0f} remembered examples")
    assert expert_texts(model) == []
    press(panel, "Add the rule")
    expect(page.locator(".foreground tbody tr").first).to_contain_text("Expert if colour = green")
    assert expert_texts(model) == [RULE]

    dialog = review(page, model.get("/rules")["foreground"][0])
    dialog.get_by_text("Edit its wording").click()
    expect(dialog.get_by_label("Rule")).to_have_value(RULE)
    dialog.get_by_label("Rule").fill("IF colour = mauve THEN big")
    dialog.get_by_role("button", name="Save").click()
    expect(dialog).to_have_count(0)
    assert expert_texts(model) == ["IF colour = mauve THEN big"]

    press(review(page, model.get("/rules")["foreground"][0]), "Remove")
    expect(page.locator(".foreground .badge")).to_have_count(0)
    assert expert_texts(model) == []


def test_pin_ban_and_allow(page, either_server):
    model = Model(either_server, ROWS)
    visit(page, model, "rules", key=WRITE_KEY)
    first, second, *_ = model.get("/rules")["foreground"]
    alone = model.post("/rules/preview", text=first["text"])["support"]
    dialog = review(page, first)
    expect(dialog.locator(".alone")).to_contain_text(f"It fits {alone:,.0f} remembered")
    press(dialog, "Pin")
    expect(page.locator(".foreground .badge")).to_have_count(1)
    pinned = [rule["text"] for rule in model.get("/rules")["foreground"] if rule["pinned"]]
    assert (pinned, expert_texts(model)) == ([first["text"]], [])
    press(review(page, first), "Unpin")
    expect(page.locator(".foreground .badge")).to_have_count(0)

    bans = page.locator(".bans")
    press(review(page, second), "Ban")
    expect(bans.locator("li")).to_contain_text([words(second | {"points": None})])
    assert [rule["text"] for rule in model.get("/rules")["banned_rules"]] == [second["text"]]
    press(bans, "Allow")
    expect(bans).to_contain_text("Nothing is banned")

    bans.get_by_label("Feature to ban").select_option("colour")
    press(bans, "Ban…")
    assert model.get("/rules")["banned_features"] == []
    press(page.get_by_role("dialog"), "Ban the feature")
    expect(bans.locator("li")).to_contain_text(["the feature colour"])
    assert model.get("/rules")["banned_features"] == ["colour"]
    press(bans, "Allow")
    expect(bans).to_contain_text("Nothing is banned")


def test_a_rule_that_changed_while_it_was_read_is_not_acted_on(page, keyless_server):
    model = Model(keyless_server, ROWS)
    rule = model.post("/rules", text=RULE)
    visit(page, model, "rules")
    dialog = review(page, rule)
    model.call("PUT", f"/rules/{rule['id']}", json={"text": "IF size > 8 THEN big"})
    press(dialog, "Remove")
    expect(dialog.locator(".problem")).to_be_visible()
    assert expert_texts(model) == ["IF size > 8 THEN big"]


def test_download_the_rules_and_look_up_a_decision(page, either_server):
    model = Model(either_server, ROWS)
    visit(page, model, "rules", key=WRITE_KEY)
    page.get_by_label("SQL dialect").select_option("SQLite")
    files = {}
    for kind in ("SQL", "JSON"):
        with page.expect_download() as download:
            press(page, f"Download {kind}")
        assert download.value.suggested_filename == f"{model.name}-rules.{kind.lower()}"
        files[kind] = download.value.path().read_text()
    assert RuleSet.from_json(files["JSON"]).predict_one({"size": 9, "colour": "blue"}) == "big"
    with closing(sqlite3.connect(":memory:")) as database:
        query = f"SELECT {files['SQL']} FROM (SELECT 9 AS size, 'blue' AS colour)"
        assert database.execute(query).fetchone() == ("big",)

    id = "order 1/2?#"
    answer = model.post("/predict", id=id, features={"size": 9, "colour": None}, reasons=1)
    model.post("/label", id=id, label="plain")
    page.get_by_role("link", name="History").click()
    page.get_by_label("Decision id").fill(id)
    press(page, "Look up")
    decision = page.locator(".decision")
    expect(decision.locator(".verdict")).to_have_text(f"It said {answer['label']}")
    expect(decision.locator(".truth")).to_have_text("Its label came: plain.")
    expect(decision.locator(".leader .sentence")).to_have_text(answer["rule"]["text"])
    expect(decision.locator(".why li")).to_contain_text([answer["reasons"][0]["text"]])
    expect(decision.locator("dd")).to_have_text(["unknown", "9"])
    page.get_by_label("Decision id").fill("never-asked")
    press(page, "Look up")
    expect(decision.locator(".problem")).to_contain_text("never-asked")
    expect(decision.locator(".verdict")).to_have_count(0)


def test_a_checkpoint_is_restored_only_after_a_confirmation(page, either_server):
    model = Model(either_server, ROWS[:100])
    visit(page, model, "history", key=WRITE_KEY)
    press(page, "Make one now")
    checkpoint = page.locator(".checkpoints li", has_text="On request")
    expect(checkpoint).to_be_visible()
    model.teach(ROWS[:50])
    expect(page.locator(".record")).to_contain_text("150 examples")

    press(checkpoint, "Restore…")
    press(page.get_by_role("dialog"), "Cancel")
    assert model.get()["n_learned"] == 150
    press(checkpoint, "Restore…")
    press(page.get_by_role("dialog"), "Restore the checkpoint")
    expect(page.locator(".record")).to_contain_text("100 examples")
    expect(page.locator(".checkpoints")).to_contain_text("Before a restore")
    assert model.get()["n_learned"] == 100


def test_a_read_only_key_is_offered_no_change(page, server):
    model = Model(server, ROWS)
    model.call("PUT", "/banned-features/other")
    model.post("/checkpoints")
    model.post("/predict", id="order-1", features={"size": 9}, reasons=1)
    visit(page, model, "rules")
    expect(page.locator(".new-rule")).to_contain_text("Changes need a read-write key")
    expect(page.locator(".bans li")).to_have_text(["the feature other"])
    expect(page.locator(".new-rule, .bans").get_by_role("button")).to_have_count(0)
    dialog = review(page, model.get("/rules")["foreground"][0])
    expect(dialog.get_by_role("button")).to_have_text(["Close"])
    press(dialog, "Close")
    with page.expect_download():
        press(page, "Download JSON")
    page.get_by_role("link", name="History").click()
    expect(page.locator(".checkpoints")).to_contain_text("On request")
    expect(page.locator(".checkpoints").get_by_role("button")).to_have_count(0)
    page.get_by_label("Decision id").fill("order-1")
    press(page, "Look up")
    expect(page.locator(".decision .verdict")).to_have_text("It said big")
    expect(page.locator(".decision")).to_contain_text("reasons of a decision need a read-write")
