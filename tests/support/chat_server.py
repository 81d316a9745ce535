"""An OpenAI-compatible server on the loopback interface, which fails as a test tells it to."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from extras import import_extra

from damt_bench.datasets.suites.contrast import formal_words
from damt_bench.datasets.suites.fixture import lexicon
from damt_bench.datasets.text.languages import Pair

WORDS = {"German": lexicon(Pair("de", "en")), "English": lexicon(Pair("en", "de"))}
WORDS["English"] |= {formal: WORDS["English"][word] for word, formal in formal_words().items()}


def word_for_word(language, sentence):
    return " ".join(WORDS[language].get(word, word) for word in sentence.split())


class ChatServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}/v1"
        self.models = ["toy"]
        self.answer = word_for_word
        """Gives text, a choice, an HTTP status, a status and an error, or a whole body's bytes."""
        self.requests, self.headers, self.paths = [], [], set()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {"object": "list", "data": [{"id": id_} for id_ in self.server.models]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append(self.headers)
        self.server.paths.add(self.path)
        key = self.headers["Authorization"]
        answer = self.server.answer(
            *request["messages"][-1]["content"].split("\n")[-1].split(": ", 1)
        )
        if isinstance(answer, int):
            answer = answer, {"message": f"No, {key}."}
        if isinstance(answer, tuple):
            return self.reply(answer[0], {"error": answer[1]})
        if isinstance(answer, bytes):
            return self.reply(200, answer)
        choice = answer if isinstance(answer, dict) else ended("stop", answer)
        usage = {"prompt_tokens": 7, "completion_tokens": 3}
        return self.reply(200, {"choices": [choice], "usage": usage})

    def reply(self, status, body):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Retry-After", "0.001")
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def ended(reason, content):
    return {"message": {"role": "assistant", "content": content}, "finish_reason": reason}


def in_turn(*answers):
    """These first, and then good answers. A float is so many seconds of silence."""
    waiting = list(answers)

    def answer(language, sentence):
        found = waiting.pop(0) if waiting else word_for_word(language, sentence)
        return time.sleep(found) if isinstance(found, float) else found

    return answer


@contextmanager
def chat_server():
    import_extra("httpx2")
    with ChatServer() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
