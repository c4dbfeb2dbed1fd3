"""A real server process on loopback, for tests and benchmarks."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time

import httpx

KEY = "test-key-0123456789"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """`with Server(f"sqlite:///{tmp_path}/a.db", api_key="k") as server: server.http.get(...)`

    Keyword arguments are settings. `url` is the address; `http` is a client that sends the key.
    """

    def __init__(self, database, *, command=(sys.executable, "-m", "yails_service"), **settings):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = command
        self.settings = {"database": database, "port": self.port, **settings}
        key = settings.get("api_key", "").split(",")[0]
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = None

    @property
    def output(self):
        """What the server has printed."""
        return os.pread(self._output.fileno(), 2**24, 0).decode(errors="replace")

    def launch(self):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("YAILS_")}
        environment |= {
            f"YAILS_{k.upper()}": str(v) for k, v in self.settings.items() if v is not None
        }
        self.process = subprocess.Popen(
            self.command, env=environment, stdout=self._output, stderr=subprocess.STDOUT
        )
        return self

    def wait_until_ready(self, seconds=300):  # a first start compiles the kernels
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self.process.poll() is None:
            try:
                if self.http.get("/readyz").status_code == 200:
                    return self
            except httpx.TransportError:
                pass
            time.sleep(0.02)
        self.kill()
        raise RuntimeError(f"the server did not start:\n{self.output}")

    def start(self):
        return self.launch().wait_until_ready()

    def stop(self):
        """Shut down gracefully."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.kill()
        self.http.close()
        self._output.close()
