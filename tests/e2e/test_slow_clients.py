"""Clients that send or read slowly hold up nobody else, and cost a bounded memory."""

import json
import re
import select
import socket
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path
from random import Random

import pytest
from farm import Farm
from harness import PLAIN_PROGRAM, wait_for


@pytest.fixture
def connect():
    with ExitStack() as stack:

        def start(farm, request, source="127.0.0.1"):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.settimeout(30)
            client.bind((source, 0))
            client.connect(("127.0.0.1", int(farm.http.split(":")[1])))
            client.sendall(request.encode())
            return client

        yield start


def has_news(client, seconds=0):
    poll = select.poll()
    poll.register(client, select.POLLIN)
    return bool(poll.poll(seconds * 1000))


def store_artefact(farm, name, contents):
    with closing(sqlite3.connect(farm.dir / "kfarm.db", timeout=30)) as db, db:
        db.execute("INSERT INTO artefact (hash, bytes) VALUES (?, ?)", (name * 64, contents))
    return name * 64


def get(farm, path):
    return f"GET /api/v1/{path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {farm.token}\r\n\r\n"


def peak_megabytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1000


def test_unfinished_requests_take_no_others_place_and_end(kfarm, connect):
    farm = Farm(kfarm)
    elsewhere = connect(farm, "GET /healthz HTTP/1.1\r\n", source="127.0.0.2")
    crowd = [connect(farm, "GET /healthz HTTP/1.1\r\nX: ") for _ in range(600)]
    assert connect(farm, "GET /healthz HTTP/1.1\r\n\r\n").recv(12) == b"HTTP/1.1 200"
    elsewhere.sendall(b"\r\n")
    assert elsewhere.recv(12) == b"HTTP/1.1 200"

    def trickle():
        return has_news(crowd[-1], 1) or not crowd[-1].send(b"x")

    assert not has_news(crowd[-1])
    wait_for(trickle, "the deadline", 25)


def test_readers_that_stall_cost_little_and_others_get_all(kfarm, connect):
    kfarm.program = PLAIN_PROGRAM
    farm = Farm(kfarm)
    contents = Random(1).randbytes(15_000_001)
    path = f"artefacts/{store_artefact(farm, 'a', contents)}"
    before = peak_megabytes(farm.coordinator)
    stalled = [connect(farm, get(farm, path)) for _ in range(20)]
    assert all(client.recv(12) == b"HTTP/1.1 200" for client in stalled)
    assert bytes.fromhex(farm.api(path)["hex"]) == contents
    assert peak_megabytes(farm.coordinator) - before < 60


@pytest.mark.parametrize("size", [0, 1, 16384, 2_100_001])
def test_an_artefact_arrives_whole(kfarm, size):
    farm = Farm(kfarm)
    contents = Random(size).randbytes(size)
    assert farm.api(f"artefacts/{store_artefact(farm, 'a', contents)}") == {"hex": contents.hex().upper()}
    assert farm.request(f"/api/v1/artefacts/{'b' * 64}", token=True)[0] == 404


def test_the_sum_of_unread_answers_is_bounded(kfarm, connect):
    kfarm.program = PLAIN_PROGRAM
    farm = Farm(kfarm)
    # Each of these characters takes two in JSON, which puts an answer beyond what the kernel buffers.
    path = "views/text/" + store_artefact(farm, "a", b"\\" * 4_000_000)
    before = peak_megabytes(farm.coordinator)
    stalled = [connect(farm, get(farm, path)) for _ in range(30)]
    assert farm.request("/healthz")[0] == 200
    wait_for(lambda: all(has_news(client) for client in stalled), "every answer to start")
    assert peak_megabytes(farm.coordinator) - before < 150
    _, body = wait_for(lambda: (answer := farm.request(f"/api/v1/{path}", token=True))[0] == 200 and answer, "room")
    assert len(json.loads(body)["text"]) == 4_000_000
