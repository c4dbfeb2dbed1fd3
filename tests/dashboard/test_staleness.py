"""Each panel belongs to one model at one moment, and the page says when it is out of touch."""

import os
import signal
import subprocess

from playwright.sync_api import expect

from tests.dashboard.driving import (
    READ_KEY,
    WRITE_KEY,
    Model,
    ask,
    field,
    open_tab,
    pause,
    payments,
    press,
    visit,
)

ROWS = [({"size": size}, "big" if size > 5 else "small") for size in range(10)] * 20


def test_a_cut_network_is_named_and_no_model_stands_in_for_another(page, server):
    first, second = Model(server, ROWS), Model(server, [({"colour": "red"}, "warm")])
    visit(page, first)
    ask(page)
    page.route("**/*", lambda route: route.abort())
    expect(page.locator(".warning")).to_contain_text("cannot be reached. What you see is from")
    press(page, "Ask")
    expect(page.locator(".answer")).to_have_text("No answer. The service cannot be reached.")

    page.get_by_label("Model", exact=True).select_option(second.name)
    expect(page.locator("main")).to_have_text(f"Opening {second.name}…")
    page.unroute("**/*")
    expect(page.locator("h1")).to_contain_text("warm")
    expect(page.locator(".status")).to_have_text("Live")
    expect(page.locator(".warning")).to_be_hidden()


def test_a_model_made_again_starts_with_a_clean_page(page, server):
    model = Model(server, ROWS)
    visit(page, model)
    field(page, "size").fill("9")
    ask(page)
    pause(page)  # so that the page never sees the name missing
    model.call("DELETE")
    Model(server, [(x, y.upper()) for x, y in ROWS], name=model.name)  # to the same `seq`
    expect(page.locator("h1")).to_contain_text("small")
    press(page, "Resume")
    expect(page.locator("h1")).to_contain_text("SMALL")
    expect(page.locator(".answer")).to_be_hidden()
    expect(page.locator("main")).not_to_contain_text("small")


def test_a_pause_holds_every_tab_and_the_search(page, server):
    model = Model(server, payments(1500))
    model.query(payments(200, seed=1))
    model.post("/releases")
    visit(page, model)
    n_background = model.get("/rules")["n_background"]
    pause(page)
    reads = []
    page.on("request", lambda request: reads.append(request.url))
    model.teach(payments(3000, seed=2))
    model.post("/rules", text="IF hour = 13 THEN fraud")
    model.post("/releases")
    for tab in ("Queue", "Releases", "Scores", "History", "Overview", "Rules"):
        open_tab(page, tab)
        expect(page.locator(".record")).to_contain_text("1,500 examples")
    page.get_by_label("Search the rules").fill("hour = 13")
    expect(page.locator(".background .tally")).to_contain_text(f" of {n_background:,} rules")
    expect(page.locator(".foreground .sentence")).to_have_count(0)
    assert [url for url in reads if "/models" in url] == []

    open_tab(page, "History")
    page.get_by_label("Kind of change").select_option("Release made")
    expect(page.locator(".changes .setting")).to_have_text(["Release 1"])
    press(page, "Resume")
    expect(page.locator(".changes .setting")).to_have_text(["Release 2", "Release 1"])


def test_a_pause_or_a_search_during_an_outage_recovers(page, server):
    model = Model(server, ROWS)
    visit(page, model, "rules")
    page.route("**/*", lambda route: route.abort())
    expect(page.locator(".status")).to_have_text("Offline")
    page.get_by_label("Search the rules").fill("size")
    press(page, "Pause")
    expect(page.locator(".warning")).to_contain_text("cannot be reached")
    page.unroute("**/*")
    expect(page.locator(".status")).to_have_text("Paused")
    expect(page.locator(".warning")).to_have_count(0)
    n_background = model.get("/rules")["n_background"]
    expect(page.locator(".background .tally")).to_contain_text(f"{n_background} of ")
    open_tab(page, "History")
    expect(page.locator(".changes")).to_contain_text("Model created")
    model.teach(ROWS)
    press(page, "Resume")
    expect(page.locator(".record")).to_contain_text("400 examples")


def test_a_frozen_service_gets_a_warning(page, server):
    visit(page, Model(server, ROWS))
    server.process.send_signal(signal.SIGSTOP)
    try:
        page.evaluate("window.now = Date.now; void (Date.now = () => 20 * now())")  # time flies
        expect(page.locator(".status")).to_have_text("Waiting")  # sooner than any call gives up
        expect(page.locator(".warning")).to_contain_text("The service is not answering")
    finally:
        page.evaluate("void (Date.now = now)")
        server.process.send_signal(signal.SIGCONT)
    expect(page.locator(".status")).to_have_text("Live")


def test_an_imported_models_scores_say_what_they_cover(page, server):
    model = Model(server)
    model.call("PUT", "/snapshot", content=Model(server, ROWS).call("GET", "/snapshot").content)
    visit(page, model)
    expect(page.locator(".record")).to_contain_text("200 examples elsewhere. None has been scored")
    model.teach(ROWS[:3])
    expect(page.locator(".record")).to_contain_text("203 examples")
    expect(page.locator(".record")).to_contain_text("100% of the 3 examples scored here")


def test_a_starting_service_says_so(page, server):
    model = Model(server)
    visit(page, model)
    page.route("**/readyz", lambda route: route.fulfill(status=503, json={"detail": "loading"}))
    page.reload()
    expect(page.locator("h1")).to_have_text("The service is starting")
    page.unroute("**/readyz")
    expect(page.locator("h1")).to_have_text(f"“{model.name}” has not learned anything yet")


def test_a_wrong_key_is_refused_and_a_key_can_be_forgotten(page, trips):
    page.goto(f"{trips.server.url}/#{trips.name}")
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator(".problem")).to_have_text("The service did not accept that key.")
    page.keyboard.type(READ_KEY)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("5 features")
    press(page, "Forget key")
    expect(page.get_by_label("API key")).to_be_visible()


def test_a_new_users_commands_work_as_pasted(page, server, tmp_path):
    page.goto(f"{server.url}/#$(absent)")
    page.get_by_label("API key").fill(WRITE_KEY)
    page.keyboard.press("Enter")
    expect(page.locator("pre")).to_have_count(4)
    create, learn, send, _demo = page.locator("pre").all_inner_texts()
    environment = os.environ | {"YAILS_API_KEY": WRITE_KEY, "no_proxy": "127.0.0.1"}
    for command in (send, create, learn):
        subprocess.run(["sh", "-ec", command], cwd=tmp_path, env=environment, check=True)
    page.goto(f"{server.url}/#my-model")
    expect(page.locator(".record")).to_contain_text("3 examples")
