import http.client
import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

import pytest


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def text(self):
        return self.body.decode()


class Running:
    """A server, by the address that it printed."""

    def __init__(self, process):
        self.process, self.address = process, process.stdout.readline().strip()
        parts = urlsplit(self.address)
        assert parts.hostname == "127.0.0.1"
        self.port, self.token = parts.port, parse_qs(parts.query).get("token", [None])[0]

    def connection(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def __call__(self, method, path, body=None, **headers):
        shown = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        connection = self.connection()
        connection.request(method, path, body, shown | headers)
        answer = connection.getresponse()
        try:
            return Answer(answer.status, answer.headers, answer.read())
        finally:
            connection.close()


@pytest.fixture(scope="session")
def started():
    """Run `glassfit ARGUMENTS` on a free port, and end it as Ctrl-C does."""

    @contextmanager
    def start(*arguments):
        command = [sys.executable, "-m", "glassfit", *map(str, arguments), "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield Running(process)
                process.send_signal(signal.SIGINT)
                assert process.wait(30) == 0
            finally:
                process.kill()

    return start


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("kept")


@pytest.fixture(scope="session")
def app(started, folder):
    with started("app", "--no-browser", "--folder", folder) as running:
        yield running
