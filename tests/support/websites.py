"""Sites on the loopback interface, which serve what a test gives them."""

import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Reply(NamedTuple):
    body: bytes = b""
    status: int = 200
    headers: tuple = (("Content-Type", "text/html; charset=utf-8"),)


def redirect(location):
    return Reply(status=302, headers=(("Location", location),))


class Website(ThreadingHTTPServer):
    def __init__(self, pages):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages = pages
        """By path: HTML or a `Reply`. Or a function from the path to one of those, or to None."""
        self.name = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.name}/"
        self.paths, self.times, self.agents = [], [], set()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        site.times.append(time.monotonic())
        site.paths.append(self.path)
        site.agents.add(self.headers["User-Agent"])
        page = site.pages(self.path) if callable(site.pages) else site.pages.get(self.path)
        reply = Reply(page.encode()) if isinstance(page, str) else page or Reply(status=404)
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(reply.body)} | dict(reply.headers)).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(reply.body)

    def log_message(self, *_):
        pass


@contextmanager
def website(pages):
    with Website(pages) as site:
        thread = threading.Thread(target=site.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield site
        finally:
            site.shutdown()
            thread.join()
