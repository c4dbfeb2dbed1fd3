"""One server, one browser and one tab for all of the dashboard's tests."""

from itertools import islice

import pytest
from playwright.sync_api import expect

from tests.dashboard.driving import (
    CHROMIUM,
    LAPTOP,
    PHONE,
    READ_KEY,
    WRITE_KEY,
    Model,
    assert_fits,
    chromium,
    payments,
)
from tests.service.live import Server
from tests.support import require
from yails_service.demo.trips import TRIPS_PER_HABIT, drifting_stream

# The page waits two seconds between looks, for a reader's sake. A test need not.
HURRY = "const later = setTimeout; setTimeout = (f, ms) => later(f, ms === 2000 ? 200 : ms)"

# Without its key the page is locked at its next call, and drops all that it had of a model.
LOCK = "sessionStorage.clear(); location.hash = 'no-model'"


# Playwright keeps an event loop running, so the browser must not outlive this package.
@pytest.fixture(scope="package")
def window():
    require(CHROMIUM, "Chromium")
    expect.set_options(timeout=60_000)
    with chromium() as browser:
        window = browser.new_context(locale="en-US", timezone_id="America/New_York", has_touch=True)
        window.set_default_timeout(60_000)
        window.add_init_script(HURRY)
        yield window


@pytest.fixture
def page(window, server):
    """A page that must raise no error, break no policy, and keep keys out of addresses.

    Loading it takes longer than most tests, so a test gets the last one's, locked again.
    """
    page = window.pages[0] if window.pages else window.new_page()
    page.set_viewport_size(LAPTOP)
    faults, addresses = [], []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda line: "Failed to load" in line.text or faults.append(line.text),
        "request": lambda request: addresses.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    yield page
    page.unroute_all(behavior="ignoreErrors")
    if page.url.startswith(f"{server.url}/"):
        page.evaluate(LOCK)
        expect(page.locator(".status")).to_have_text("Locked")
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert faults == []
    for url in addresses:
        assert url.startswith("http://127.0.0.1:")
        assert READ_KEY not in url and WRITE_KEY not in url


@pytest.fixture
def phone(page):
    """The narrowest of phones. Nothing may stick out of it at the end."""
    page.set_viewport_size(PHONE)
    yield page
    assert_fits(page)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    database = f"sqlite:///{tmp_path_factory.mktemp('dashboard')}/a.db"
    with Server(database, api_key=WRITE_KEY, read_key=READ_KEY) as server:
        yield server


@pytest.fixture(scope="session")
def trips(server):
    """A model, not to be changed, at the start of the bus strike."""
    return Model(server, islice(drifting_stream(), TRIPS_PER_HABIT + 150))


@pytest.fixture(scope="session")
def fraud(server):
    """A model, not to be changed, with a rare class."""
    return Model(server, payments(8000))
