"""Many events."""

from pathlib import Path
from uuid import uuid4

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.markdown import print_table
from benchmarks.service.harness import (
    MODEL,
    in_batches,
    make_events,
    pinned_server,
    post,
    seconds_for,
)
from tests.service.live import Server


def many_events() -> None:
    batches = in_batches(make_events(50_000), 5000)
    rows = []
    with pinned_server() as server:
        for step in range(1, 6):
            for batch in batches * 5:
                events = [{**event, "id": uuid4().hex} for event in batch["events"]]
                post(server, f"{MODEL}/learn-batch", {"events": events})
            rows.append([f"{step * 250_000:,}", *_sizes(server), _restart_after_kill(server)])
    header = ["Events, each with an id", "Database MB", "Memory MB", "Ready after `kill -9`, s"]
    print_table("One model, many events", header, rows)


def _sizes(server: Server) -> list[str]:
    folder = Path(server.settings["database"].removeprefix("sqlite:///")).parent
    on_disk = sum(file.stat().st_size for file in folder.iterdir())
    in_memory = _gauge(server, "process_resident_memory_bytes")
    return [f"{on_disk / 1e6:,.0f}", f"{in_memory / 1e6:,.0f}"]


def _gauge(server: Server, name: str) -> float:
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    return next(family.samples[0].value for family in families if family.name == name)


def _restart_after_kill(server: Server) -> str:
    server.kill()
    return f"{seconds_for(server.start):.1f}"
