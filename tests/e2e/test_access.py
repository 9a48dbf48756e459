"""Nobody gets in without a key, and those who have one get only what is theirs."""

import json
import re
import socket
import stat
import struct
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import zmq
import zmq.utils.z85
from farm import Farm
from harness import require, wait_for

from suites import count_suite, scale_suite, statuses

HELLO = {"kind": "hello", "protocol": 3, "instance": "x", "jobs": []}
HELLO["offer"] = {"host": "h", "simulates": True, "toolchains": [{"name": "none"}]}


class Peer:
    """Speaks the agents' protocol by hand."""

    def __init__(self, farm, name, curve=True, secret=None):
        join = dict(re.findall(r'(\w+): "(.*)"', farm.invite(name).read_text()))
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger = 0
        if curve:
            secret = secret or zmq.utils.z85.encode(bytes.fromhex(join["secret_key"]))
            self.socket.curve_serverkey = zmq.utils.z85.encode(bytes.fromhex(join["coordinator_key"]))
            self.socket.curve_secretkey, self.socket.curve_publickey = secret, zmq.curve_public(secret)
        self.socket.connect(farm.endpoint)

    def send(self, head, body=b""):
        text = json.dumps(head).encode()
        self.socket.send(struct.pack("<I", len(text)) + text + body)

    def receive(self, seconds=30):
        if not self.socket.poll(seconds * 1000):
            return None
        frame = self.socket.recv()
        end = 4 + struct.unpack("<I", frame[:4])[0]
        return {**json.loads(frame[4:end]), "body": frame[end:]}

    def ask(self, head):
        self.send(head)
        return self.receive()


def test_keys_and_tokens_are_for_their_owner_alone(kfarm):
    farm = Farm(kfarm)
    with open(kfarm.folder / "redirected", "w") as stream:
        kfarm("invite", "b", "--dir", farm.dir, stdout=stream)
    for path in (farm.dir / "token", farm.dir / "coordinator.key", farm.invite("a"), kfarm.folder / "redirected"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "invited already" in kfarm("invite", "a", "--dir", farm.dir, status=2).stderr
    assert "cannot be an agent's name" in kfarm("invite", "../a", "--dir", farm.dir, status=2).stderr


def test_strangers_get_nothing_and_disturb_nobody(kfarm):
    farm = Farm(kfarm)
    run = kfarm("run", count_suite(kfarm, 16), "--detach").stdout.strip()
    strangers = [Peer(farm, "x", curve=False), Peer(farm, "x", secret=zmq.curve_keypair()[1])]
    for stranger in strangers:
        stranger.send(HELLO)
        stranger.send({"kind": "pull", "variants": 100})
    with socket.create_connection(("127.0.0.1", int(farm.endpoint.split(":")[2]))) as raw:
        raw.sendall(b"GET / HTTP/1.0\r\n\r\n" + bytes(range(256)))

    oversized = Peer(farm, "x")
    oversized.send(HELLO, bytes(65 << 20))
    for frames in ([b""], [b"\xff\xff\xff\xff{}"], [b"\x02\0\0\0[]"], [b"a", b"b", b"c"]):
        garbled = Peer(farm, "x")
        assert garbled.ask(HELLO)["kind"] == "welcome"
        garbled.socket.send_multipart(frames)
        assert garbled.receive()["kind"] == "refuse"

    farm.agent("a")
    assert [result["agent"] for result in kfarm.json("attach", run)["results"]] == ["a"] * 16
    assert [peer.receive(0) for peer in (*strangers, oversized)] == [None] * 3
    assert list(farm.agents()) == ["a"]


def test_a_revoked_agent_is_put_out_and_stays_out(kfarm):
    farm = Farm(kfarm)
    agent = farm.agent("a")
    kfarm("revoke", "a", "--dir", farm.dir)
    assert agent.wait(30) == 3 and "its key was revoked" in farm.log("a")
    assert farm.agent("a", wait=False).wait(30) == 3 and "does not accept the key of 'a'" in farm.log("a")
    assert farm.agents() == {}


def test_an_agent_answers_only_for_its_own_jobs_and_only_once(kfarm):
    farm = Farm(kfarm)
    run = kfarm("run", count_suite(kfarm, 1, grid=None), "--detach").stdout.strip()
    holder, other = Peer(farm, "holder"), Peer(farm, "other")
    assert holder.ask(HELLO)["kind"] == "welcome"
    job = holder.ask({"kind": "pull", "variants": 1})
    answer = {"kind": "result", "job": job["job"], "key": job["key"], "position": 0}
    source = json.loads(job["body"])["tasks"][0]["variant"]["files"][0]["hash"]

    assert [other.ask({**HELLO, "jobs": [job["job"]]})["kind"], other.receive()["kind"]] == ["welcome", "drop"]
    assert other.ask({"kind": "fetch", "job": job["job"], "hash": source, "offset": 0})["kind"] == "drop"
    assert other.ask({**answer, "result": {"status": "wrong"}})["kind"] == "drop"
    assert holder.ask({"kind": "fetch", "job": job["job"], "hash": "../../token", "offset": 0})["kind"] == "drop"
    for status in ("compiled", "fault"):
        assert holder.ask({**answer, "result": {"status": status, "agent": "other", "case": "x"}})["kind"] == "ack"
    assert [(r["status"], r["agent"], r["case"]) for r in farm.api(f"runs/{run}")["results"]] == [
        ("compiled", "holder", "count")
    ]


def test_a_version_mismatch_is_named_on_both_sides(kfarm):
    farm = Farm(kfarm)
    refusal = Peer(farm, "new").ask({**HELLO, "protocol": 99})
    assert re.search("agent new speaks version 99.* coordinator version 3", refusal["reason"])
    assert refusal["reason"] in farm.log("coordinator")


def test_a_command_of_another_version_judges_no_night(kfarm):
    farm = Farm(kfarm)
    status, body = farm.request("/api/v1/nights?line=nightly", token=True)
    assert status == 400 and "upgrade the older" in body
    assert farm.api(f"nights?line=nightly&protocol={HELLO['protocol']}") == {"report": None, "branch": None}


def test_a_coordinator_of_another_version_is_sent_nothing(kfarm):
    kfarm.write("api/v1/agents", '{"agents": [], "away": []}')
    kfarm.write("nightly.yaml", f"suites: [{count_suite(kfarm, 1)}]")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=kfarm.folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for command in (["run", count_suite(kfarm, 1)], ["nightly", "nightly.yaml"]):
            said = kfarm(*command, "--farm", f"127.0.0.1:{server.server_port}", status=3).stderr
            assert all("upgrade the older" in line for line in said.splitlines()) and said
        server.shutdown()


def test_whatever_changes_state_needs_the_token(kfarm):
    farm = Farm(kfarm)
    run = kfarm("run", count_suite(kfarm, 1), "--detach").stdout.strip()
    cancel = f"/api/v1/runs/{run}/cancel"
    assert [farm.request(cancel, "POST", {}, token)[0] for token in (None, "wrong", farm.token[:-1])] == [401] * 3
    assert [farm.request("/api/v1/runs", token=token)[0] for token in (None, "wrong", True)] == [200, 401, 200]
    assert farm.request(cancel, token=True)[0] == 405
    assert farm.request(cancel, "POST", b"{not json", True)[0] == 400
    assert farm.request(cancel, "POST", b"", True, {"Content-Length": str(1 << 30)})[0] == 413
    assert farm.request("/api/v1/../token")[0] == farm.request("/token")[0] == 404
    assert "set KFARM_TOKEN" in kfarm("run", "count.yaml", env={"KFARM_TOKEN": "wrong"}, status=2).stderr
    assert [(r["run"], r["state"]) for r in farm.api("runs")["runs"]] == [(1, "probing")]

    made = json.loads(farm.request("/api/v1/runs", "POST", {"key": "0" * 64, "kind": "run"}, True)[1])["run"]
    assert farm.request(f"/api/v1/runs/{made}/files/{'1' * 64}?size=1", "PUT", b"x", True)[0] == 400
    assert farm.request(f"/api/v1/runs/{made}/jobs", "POST", {"jobs": [{"tasks": 3}]}, True)[0] == 400


def test_tls_and_private_reading(kfarm):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=farm -addext"
    subprocess.run([*command.split(), "subjectAltName=IP:127.0.0.1"], cwd=kfarm.folder, check=True, capture_output=True)
    farm = Farm(kfarm, "tls: {certificate: cert.pem, key: key.pem}\nreads_need_token: true", scheme="https")
    assert "KFARM_CA_FILE" in kfarm("status", status=2).stderr
    kfarm.env["KFARM_CA_FILE"] = str(kfarm.folder / "cert.pem")
    farm.agent("a")
    assert statuses(kfarm.results(count_suite(kfarm, 2))) == ["unchecked", "pass"]
    assert [farm.request(path)[0] for path in ("/api/v1/runs", "/metrics", "/healthz")] == [401, 401, 200]


@pytest.mark.parametrize("toolchain", [[], ["--toolchain", "clang"]], ids=["default", "clang"])
def test_an_include_cannot_read_the_agents_key(kfarm, toolchain):
    require(kfarm.json("doctor")["sandbox"]["landlock"], "Landlock")
    farm = Farm(kfarm)
    agent = farm.agent("a", *toolchain)
    # Relative to the agent's copy of the source, so that the submitter does not find the file and send it along.
    code = f'#include "{"../" * 7}a.join"\n'
    (result,) = kfarm.results(scale_suite(kfarm, code), status=1)
    assert result["status"] == "compile-error" and "secret key" not in result["message"]
    workers = [pid for pid, arguments in kfarm.processes().items() if arguments[1:] == ["worker"]]
    assert workers and all("Seccomp:\t2" in open(f"/proc/{pid}/status").read() for pid in workers)

    agent.terminate()
    wait_for(lambda: not farm.agents(), "the agent to leave")
    farm.agent("a", *toolchain, "--config", kfarm.write("open.yaml", "sandbox: false"))
    assert "secret key" in kfarm.results("suite.yaml", status=1)[0]["message"]
