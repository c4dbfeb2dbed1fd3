"""The demo shows what it says it shows."""

import sys
from itertools import islice

from playwright.sync_api import expect

from tests.dashboard.driving import leave, open_tab, press
from tests.service.live import Server
from yails_service.demo.payments import BREACHED, payment_stream
from yails_service.demo.trips import HABITS, TRIPS_PER_HABIT, drifting_stream
from yails_stream import YAILSClassifier

WITH_A_SHORT_PAST = "from yails_service import cli, demo; demo.PAST_PAYMENTS = 2000; cli.app()"


def test_each_new_habit_shows_as_a_dip_and_a_recovery():
    model = YAILSClassifier()
    trips = islice(drifting_stream(), len(HABITS) * TRIPS_PER_HABIT)
    right = [model.predict_then_learn_one(x, y).label == y for x, y in trips]
    for change in range(TRIPS_PER_HABIT, len(right), TRIPS_PER_HABIT):
        before = sum(right[change - 500 : change]) / 500
        after = sum(right[change : change + 100]) / 100
        assert before > 0.9
        assert after < before - 0.05


def test_fraud_is_rare_and_the_foreground_names_the_breached_merchants():
    rows = list(islice(payment_stream(), 20_000))
    labels = [label for _, label in rows]
    assert 0.015 < labels.count("fraud") / len(labels) < 0.025
    model = YAILSClassifier()
    for x, y in rows:
        model.learn_one(x, y)
    texts = " ".join(str(rule) for rule in model.foreground if rule.label == "fraud")
    assert all(merchant in texts for merchant in BREACHED)


def test_the_demo_says_what_it_is_and_leaves_no_database(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = (sys.executable, "-c", WITH_A_SHORT_PAST, "serve", "--demo")
    with Server(None, command=command) as demo:
        page.goto(demo.url)
        expect(page.locator(".demo")).to_contain_text("Made-up trips")
        expect(page.locator(".foreground .sentence").first).to_be_visible()
        page.get_by_label("Model", exact=True).select_option("payments")
        expect(page.locator(".demo")).to_contain_text("“payment-1”")
        expect(page.locator(".period .label")).to_have_text("fraud")
        page.get_by_role("link", name="Scores").click()
        expect(page.locator(".challenger")).to_contain_text("payments-challenger")
        open_tab(page, "Queue")
        expect(page.locator(".case .reasons").first).to_be_visible()
        page.get_by_label("Case id").fill("payment-1")
        press(page, "Look up")
        expect(page.locator(".decision .verdict")).to_contain_text("It said")
        leave(page)
        assert demo.stop() == 0
    assert not list(tmp_path.iterdir())
