"""The page behind a gateway, on a replica, and in Firefox."""

import shutil

from marionette_driver import By, Wait
from marionette_driver.errors import StaleElementException
from marionette_driver.marionette import Marionette
from playwright.sync_api import expect

from tests.dashboard.driving import READ_KEY, WRITE_KEY, Model, ask, field, leave, press, visit
from tests.dashboard.gateway import gateway
from tests.service.live import Server, free_port
from tests.service.postgres import Cluster, find_programs
from tests.support import require

ROWS = [({"size": size}, "big" if size > 5 else "small") for size in range(10)] * 40


def ask_and_overrule(page):
    field(page, "size").fill("9")
    ask(page)
    expect(page.locator(".verdict .label")).to_have_text("big")
    page.get_by_role("link", name="Rules", exact=True).click()
    page.get_by_label("Rule", exact=True).fill("IF size > 8 THEN small")
    press(page, "Add the rule")
    expect(page.locator(".foreground .badge")).to_have_count(1)
    page.get_by_role("link", name="History").click()
    expect(page.locator(".changes")).to_contain_text("Added by an expert")


def test_under_a_gateways_path_prefix(page, server):
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    with gateway(server.url, "/team/yails") as url:
        model = Model(server)
        visit(page, model, key=WRITE_KEY, url=url)
        expect(page.locator("pre").first).to_contain_text(f"{url}/models/{model.name}/learn")
        model.teach(ROWS)
        ask_and_overrule(page)
        leave(page)
    assert all(address.startswith(f"{url}/") for address in addresses)


def test_on_a_postgresql_replica(page):
    require(find_programs(), "PostgreSQL")
    with Cluster() as cluster:
        database = cluster.new_database()
        with Server(database) as writer, Server(database) as replica:
            model = Model(writer, ROWS)
            visit(page, model, url=replica.url)
            model.teach(ROWS)
            expect(page.locator(".record")).to_contain_text("800 examples")
            ask_and_overrule(page)
            seq = replica.http.get(f"/models/{model.name}").json()["seq"]
            assert model.post("/predict", features={"size": 9}, min_seq=seq)["label"] == "small"

            model.call("DELETE")
            Model(writer, [({"colour": "red"}, "warm")], name=model.name)
            expect(page.locator("h1")).to_contain_text("warm")
            expect(page.locator(".changes")).not_to_contain_text("Added by an expert")
            leave(page)


def test_in_firefox(server, tmp_path):
    """Playwright cannot drive a stock Firefox, so this uses Mozilla's own driver."""
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    require(path, "Firefox")
    code = 2**62 + 1  # its neighbour is the same JavaScript number
    rows = [({"shop": code}, "fraud"), ({"shop": code + 1}, "ok")] * 200
    model = Model(server, rows, params={"nominal_attributes": ["shop"]})
    model.post("/predict", id="order-1", features={"shop": code + 1})
    log = str(tmp_path / "firefox.log")
    firefox = Marionette(bin=path, headless=True, port=free_port(), gecko_log=log)

    def find(selector, text=""):
        def found(_):
            elements = firefox.find_elements(By.CSS_SELECTOR, selector)
            return next((element for element in elements if text in element.text), None)

        wait = Wait(firefox, timeout=60, ignored_exceptions=StaleElementException)
        return wait.until(found, message=f"no {selector} with {text!r}")

    try:
        firefox.start_session()
        firefox.navigate(f"{server.url}/#{model.name}")
        find("[type=password]").send_keys(WRITE_KEY)
        find("button", "Open the dashboard").click()
        for shop, label in [(code, "fraud"), (code + 1, "ok")]:
            find(".field > input").send_keys(str(shop))
            find("button", "Ask").click()
            assert find(".verdict .label").text == label
            find("button", "Clear").click()
        find(".foreground button", "Review").click()
        find("dialog button", "Close").click()
        find("nav a", "Scores").click()
        find(".costs .curve")
        find("nav a", "Releases").click()
        find("button", "Make a release").click()
        find(".versions li", "Release 1").find_element(By.CSS_SELECTOR, "[aria-label]").click()
        find("dialog button", "Serve release 1").click()
        find(".answering", "release 1")
        find("nav a", "Queue").click()
        find(".case").send_keys("2")
        find(".case .truth", "Labelled ok")
        find(".decision input").send_keys("order-1")
        find("button", "Look up").click()
        assert find(".decision dd").text == str(code + 1)
        assert find(".status").text == "Live"
    finally:
        firefox.cleanup()


def test_only_the_pages_own_files_are_served_under_a_strict_policy(server):
    for path in ("/", "/static/main.js", "/static/panels/ask.js"):
        assert "default-src 'none'" in server.http.get(path).headers["content-security-policy"]
    assert server.http.get("/static/..%2F__init__.py").status_code == 404
    assert server.http.get("/static/absent.js").status_code == 404


def test_a_reader_is_not_told_where_the_service_is_installed(server):
    about = server.http.get("/about", headers={"Authorization": f"Bearer {READ_KEY}"}).json()
    assert about == {"may_write": False, "command": "yails", "kept_checkpoints": 7, "demo": []}
    assert server.http.get("/about", headers={"Authorization": ""}).status_code == 401
