"""Starting Chromium, and using the page as its reader does."""

import random
import re
import shutil
from contextlib import contextmanager
from uuid import uuid4

import pytest
from playwright.sync_api import expect, sync_playwright

WRITE_KEY, READ_KEY = "write-key", "read-key"
LAPTOP = {"width": 1280, "height": 720}
PHONE = {"width": 320, "height": 568}
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)


def payments(n, seed=0):
    """About 3% are fraud: most of those at two shops, and some of the large ones at night."""
    chance = random.Random(seed)
    for _ in range(n):
        shop = f"shop-{chance.randrange(100)}"
        x = {"shop": shop, "amount": chance.randrange(1000), "hour": chance.randrange(24)}
        is_odd = x["amount"] > 800 and x["hour"] < 6
        risk = 0.85 if shop in ("shop-7", "shop-8") else 0.3 if is_odd else 0.002
        yield x, "fraud" if chance.random() < risk else "ok"


class Model:
    """A new model on a server, reached through the API."""

    def __init__(self, server, rows=(), *, name=None, **body):
        self.server, self.name = server, name or uuid4().hex
        self.call("PUT", "", json=body)
        self.teach(rows)

    def call(self, method, path="", **options):
        reply = self.server.http.request(method, f"/models/{self.name}{path}", **options)
        assert reply.is_success, reply.text
        return reply

    def get(self, path="", **query):
        return self.call("GET", path, params=query).json()

    def post(self, path, **body):
        return self.call("POST", path, json=body).json()

    def teach(self, rows):
        if events := [{"features": x, "label": y} for x, y in rows]:
            self.post("/learn-batch", events=events)

    def query(self, rows):
        """Ask about each row under the id `case-N`, and return the answers."""
        queries = [{"id": f"case-{n}", "features": x} for n, (x, _) in enumerate(rows)]
        return self.post("/predict-batch", queries=queries, reasons=3)["predictions"]


def visit(page, model, tab="", *, key=READ_KEY, url=None):
    """Open a model, giving the key if its server wants one."""
    page.goto(f"{url or model.server.url}/#{model.name}{tab and '/' + tab}")
    if "api_key" in model.server.settings:
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
    expect(page.locator(".status")).to_have_text("Live")
    loaded(page)


def leave(page):
    """Before a test's own server goes."""
    page.goto("about:blank")


def loaded(page):
    expect(page.locator("main[aria-busy=false] .board")).to_be_visible()


def open_tab(page, name):
    link = page.locator(".tabs").get_by_role("link", name=name)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")
    loaded(page)


def pause(page):
    press(page, "Pause")
    expect(page.locator(".status")).to_have_text("Paused")


def refreshes(page, path):
    """Wait until the page has read `path` anew, and has drawn that."""
    for _ in range(3):  # the first may be on its way already; the third follows the drawing
        page.wait_for_event("response", lambda reply: path in reply.url)


def assert_fits(page):
    width = page.viewport_size["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for dialog in page.get_by_role("dialog").all():
        assert dialog.evaluate("node => node.scrollWidth <= node.clientWidth")


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def press(place, name):
    button(place, name).click()


def tab_to(control, key="Tab"):
    expect(control).to_be_visible()
    for _ in range(80):
        if control.evaluate("node => node === document.activeElement"):
            return
        control.page.keyboard.press(key)
    pytest.fail(f"the keyboard does not reach {control}")


def enter(place, name, key="Tab"):
    """Press a button with the keyboard alone."""
    control = button(place, name)
    tab_to(control, key)
    control.page.keyboard.press("Enter")


def question(page, title):
    return page.get_by_role("dialog", name=title)


def hold(page, method, path):
    """Keep such requests from the service. Returns the list of them, each to be let go."""
    held = []
    page.route(
        f"**{path}*",
        lambda route: held.append(route) if route.request.method == method else route.fallback(),
    )
    return held


def changes_sent(page):
    """A growing list of the page's requests that may change something."""
    sent = []
    page.on(
        "request",
        lambda r: r.method == "GET" or r.url.endswith("/preview") or sent.append(r.method),
    )
    return sent


def field(page, name):
    return page.locator(".fields").get_by_label(name, exact=True)


def ask(page):
    """Press Ask, and return the features that the page sent."""
    with page.expect_response("**/predict") as answered:
        press(page, "Ask")
    expect(page.locator(".answer:not(.old) .verdict")).to_be_visible()
    return answered.value.request.post_data_json["features"]


def share(text):
    """The share that a percentage on the page stands for."""
    return float(re.search(r"([\d.]+)%", text)[1]) / 100


def close_to(figure):
    return pytest.approx(figure, abs=0.0051)


def signed(points):
    return f"{points:+.2f}".replace("-0.00", "+0.00").replace("-", "\N{MINUS SIGN}")


def words(rule):
    """A rule as the page words it, if none of its lists is long enough to be folded."""
    conditions = " and ".join(condition["text"] for condition in rule["conditions"])
    then = "then" if rule["expert"] or rule["utility"] else "then leans to"
    then = then if rule["points"] is None else "then points for"
    return f"if {conditions} {then} {rule['label']}"
