"""A gateway on loopback that serves a service under a path prefix, which it strips."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx

_PASSED_ON = ("authorization", "content-type", "content-security-policy")


@contextmanager
def gateway(url, prefix):
    """Yields the service's address through the gateway."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{prefix}/"):
                self.send_error(404)
                return
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name: self.headers[name] for name in _PASSED_ON if name in self.headers}
            path = self.path.removeprefix(prefix)
            reply = service.request(self.command, path, headers=headers, content=body)
            self.send_response(reply.status_code)
            for name in reply.headers.keys() & _PASSED_ON:
                self.send_header(name, reply.headers[name])
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_POST = forward

    with (
        httpx.Client(base_url=url, timeout=60, trust_env=False) as service,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}"
        finally:
            server.shutdown()
