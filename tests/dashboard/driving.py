"""Starting Chromium, and using the page as its reader does."""

import re
import shutil
from contextlib import contextmanager
from uuid import uuid4

from playwright.sync_api import expect, sync_playwright

WRITE_KEY, READ_KEY = "write-key", "read-key"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)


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


def visit(page, model, tab="", *, key=READ_KEY, url=None):
    """Open a model, giving the key if its server wants one."""
    page.goto(f"{url or model.server.url}/#{model.name}{tab and '/' + tab}")
    if "api_key" in model.server.settings:
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
    expect(page.locator(".status")).to_have_text("Live")


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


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


def words(rule):
    """A rule as the page words it, if none of its lists is long enough to be folded."""
    conditions = " and ".join(condition["text"] for condition in rule["conditions"])
    then = "then" if rule["points"] is None else "then points for"
    return f"if {conditions} {then} {rule['label']}"
