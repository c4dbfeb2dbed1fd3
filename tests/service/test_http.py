"""A real server, spoken to byte by byte: odd requests, silent senders and slow readers."""

import json
import socket
import subprocess
import sys
import time
from http.client import HTTPResponse, parse_headers
from pathlib import Path

import pytest

from tests.service.live import KEY, free_port

EVENT = b'{"features": {"a": 1}, "label": "x"}'
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"


def post(path, body=EVENT, version="1.1", **changes):
    headers = {
        "Host": "localhost",
        "Authorization": f"Bearer {KEY}",
        "Content-Type": "application/json",
        "Content-Length": len(body),
    } | {name.replace("_", "-"): value for name, value in changes.items()}
    lines = [f"{name}: {value}\r\n" for name, value in headers.items() if value is not None]
    return f"POST {path} HTTP/{version}\r\n{''.join(lines)}\r\n".encode() + body


def exchange(server, pieces, n_replies=1):
    """Send the pieces on one connection, and return each reply's status, headers and body."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        for piece in pieces:
            connection.sendall(piece)
            time.sleep(0.001)
        replies = []
        with connection.makefile("rb") as stream:
            while len(replies) < n_replies:
                status, headers = int(stream.readline().split()[1]), dict(parse_headers(stream))
                if status != 100:
                    replies.append((status, headers, stream.read(int(headers["content-length"]))))
        return replies


@pytest.mark.parametrize(
    ("status", "request_"),
    [
        (200, post("/models/default/predict", b'{"features": {}}')),
        (401, post("/models/default/learn", Authorization="Bearer wrong")),
        (404, post("/models/absent/learn")),
        (404, post("/models/default/other")),
        (415, post("/models/default/learn", Content_Type="text/plain")),
        (422, post("/models/default/learn", b"", Content_Length=None)),
        (413, post("/models/default/learn", b"", Content_Length=2**40)),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_status_tells_what_was_wrong(server, status, request_):
    assert exchange(server, [request_])[0][0] == status


def test_a_request_that_offers_http2_is_served(server, name):
    """Java's HttpClient and `curl --http2` send these headers."""
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2_Settings": "AAMA"}
    request = post(f"/models/{name}/learn", **offer)
    replies = exchange(server, [request, request[: -len(EVENT)], EVENT], 2)
    assert [json.loads(body)["seq"] for _, _, body in replies] == [1, 2]
    assert "upgrade" not in server.output


def test_a_request_may_come_byte_by_byte(server, name):
    request = post(f"/models/{name}/learn")
    replies = exchange(server, [bytes([byte]) for byte in request * 2], 2)
    assert [json.loads(body)["seq"] for _, _, body in replies] == [1, 2]


def test_pipelined_requests_keep_their_order_whatever_their_route(server, name):
    learn = post(f"/models/{name}/learn", EVENT + b" " * 3000)
    replies = exchange(server, [learn * 50 + HEALTH + learn * 2], 53)
    assert [json.loads(body).get("seq") for _, _, body in replies] == [*range(1, 51), None, 51, 52]


def test_a_small_reply_comes_in_one_packet(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
        for _ in range(20):
            connection.sendall(HEALTH)
            assert connection.recv(4096).endswith(b'"up"}')


def test_a_client_that_has_closed_its_side_gets_its_reply(server):
    """As `nc` does."""
    for _ in range(20):
        with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
            connection.sendall(HEALTH)
            connection.shutdown(socket.SHUT_WR)
            assert connection.recv(12) == b"HTTP/1.1 200"


def test_a_key_holds_for_one_request_only(server, name):
    path = f"/models/{name}/learn"
    replies = exchange(server, [post(path), post(path, Authorization=None), post(path)], 3)
    assert [status for status, _, _ in replies] == [200, 401, 200]


def test_other_forms_of_request_are_served(server, name):
    path, chunked = f"/models/{name}/learn", b"%x\r\n%b\r\n0\r\n\r\n" % (len(EVENT), EVENT)
    requests = [
        post(path, chunked, Content_Length=None, Transfer_Encoding="chunked"),
        post(path, Expect="100-continue"),
        post(path, Connection="close"),
        post(path, version="1.0"),
        post(path, EVENT + b" " * 100_000),
        post(path, Cookie="a" * 8000),
        post(f"/models/%{ord(name[0]):x}{name[1:]}/learn"),
    ]
    for seq, request in enumerate(requests, 1):
        assert json.loads(exchange(server, [request])[0][2])["seq"] == seq


def test_an_http_1_0_client_is_not_left_waiting(server, name):
    """`ab -k` asks to keep the connection, and waits for its end unless the reply agrees."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
        connection.sendall(post(f"/models/{name}/learn", version="1.0", Connection="Keep-Alive"))
        with connection.makefile("rb") as stream:
            assert json.loads(stream.read().partition(b"\r\n\r\n")[2])["seq"] == 1


@pytest.mark.parametrize("size", [16_300, 17_000, 100_000])
def test_a_large_cookie_is_taken_however_it_arrives(server, name, size):
    small, large = (post(f"/models/{name}/learn", Cookie="a" * n) for n in (1, size))
    for pieces in ([large], [large[:9000], large[9000:-9], large[-9:]]):
        with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
            for request in ([small], pieces, [small], pieces):
                for piece in request:
                    connection.sendall(piece)
                    time.sleep(0.001)
                response = HTTPResponse(connection)
                response.begin()
                assert json.loads(response.read())["learned"] == 1
    assert server.http.get(f"/models/{name}").json()["seq"] == 8


def test_a_long_header_that_is_malformed_or_endless_is_refused(server, name):
    malformed = post(f"/models/{name}/learn", Cookie="a" * 17_000, Content_Length="x")
    for request in (malformed, b"GET /healthz HTTP/1.1\r\nCookie: " + b"a" * (128 << 10)):
        with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
            connection.sendall(request)
            assert connection.recv(12) == b"HTTP/1.1 400"


@pytest.mark.parametrize("length", ["-1", "x", "1, 1", "36\r\nContent-Length: 0"])
def test_a_malformed_request_is_refused(server, name, length):
    assert exchange(server, [post(f"/models/{name}/learn", Content_Length=length)])[0][0] == 400
    assert server.http.get(f"/models/{name}").json()["seq"] == 0


def test_the_images_health_check_ignores_a_proxy(server):
    dockerfile = (Path(__file__).parents[2] / "docker/Dockerfile").read_text()
    check = dockerfile.partition("HEALTHCHECK")[2].partition("CMD ")[2].splitlines()[0]
    environment = {"PATH": str(Path(sys.executable).parent), "YAILS_PORT": str(server.port)}
    environment["http_proxy"] = f"http://127.0.0.1:{free_port()}"
    assert subprocess.run(check, shell=True, env=environment).returncode == 0
