"""A mirror on the loopback interface, which serves what a test gives it."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from damt_bench.datasets.suites import downloads


class Mirror(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = {}
        self.faults = []
        """Spoils the next requests: an HTTP status, or `cut` for half a body."""
        self.requests = []

    def put(self, address, content):
        self.files["/" + address.partition("://")[2]] = content


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer(None)

    def do_GET(self):
        self.server.requests.append(self.path)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if content := self.answer(fault):
            self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    def answer(self, fault):
        content = self.server.files.get(self.path)
        if content is None or isinstance(fault, int):
            self.send_error(fault if isinstance(fault, int) else 404)
            return None
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def log_message(self, *_):
        pass


@contextmanager
def serving(monkeypatch):
    """Send every download to a new mirror, with no pause between tries."""
    with Mirror() as mirror:
        monkeypatch.setenv("DAMT_BENCH_MIRROR", f"http://127.0.0.1:{mirror.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(downloads, "RETRY_PAUSES", (0, 0, 0))
        thread = threading.Thread(target=mirror.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield mirror
        finally:
            mirror.shutdown()
            thread.join()
