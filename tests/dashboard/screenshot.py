"""Retake the picture in the docs, from the demo: `python -m tests.dashboard.screenshot`."""

from pathlib import Path

from tests.dashboard.driving import ask, chromium, field
from tests.service.live import Server
from yails_service.demo import PAYMENTS

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "dashboard.png"
QUESTION = {
    "amount": "420",
    "card": "card-00042",
    "card_age_days": "310",
    "channel": "online",
    "country": "abroad",
    "merchant": "shop-117",
    "ts": "2026-02-01T14:30",
}


def main():
    with Server(None, demo=True) as demo, chromium() as browser:
        page = browser.new_page(viewport={"width": 1360, "height": 900}, locale="en-GB")
        page.goto(f"{demo.url}/#{PAYMENTS}")
        page.get_by_text("latest 1,000 questions").wait_for(timeout=300_000)
        for name, text in QUESTION.items():
            field(page, name).fill(text)
        ask(page)
        page.mouse.move(0, 0)
        page.evaluate("scrollTo(0, 0)")
        page.screenshot(path=PICTURE, full_page=True)


if __name__ == "__main__":
    main()
