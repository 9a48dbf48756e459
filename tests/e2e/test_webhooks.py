"""Notices reach hooks that refuse, stall, ask for pauses or move."""

import json
import ssl
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import require
from nights import write_config

from suites import COUNT_PTX, count_suite


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.append({"at": time.monotonic(), "path": self.path, "headers": self.headers, **notice})
        answer = self.server.answer(notice)
        with suppress(OSError):
            self.wfile.write(f"HTTP/1.0 {answer}".encode())
            while not str(answer).endswith("\r\n\r\n") or self.server.trickles:
                self.wfile.write(b"....")
                time.sleep(0.2)


def reply(status, header=""):
    return f"{status} X\r\n{header}Server: test\r\n\r\n"


@pytest.fixture
def hook():
    with ExitStack() as stack:

        def start(answer=lambda notice: reply(200), trickles=False, tls=None):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
            server.answer, server.trickles, server.posts = answer, trickles, []
            server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/"
            threading.Thread(target=server.serve_forever, args=(0.02,)).start()
            stack.callback(server.shutdown)
            return server

        yield start


def runs(server):
    return [post["run"] for post in server.posts]


def configure(kfarm, *hooks, retry_seconds=0, **keys):
    write_config(kfarm, suites=["count.yaml"], on="sim", webhooks=hooks, retry_seconds=retry_seconds, **keys)


def night(kfarm, broken, **options):
    """A night that breaks the kernel is news, and so is one that mends it."""
    kfarm.write("count.ptx", COUNT_PTX.replace("ret;", "trap;") if broken else COUNT_PTX)
    return kfarm("nightly", "nightly.yaml", status=int(broken), **options)


def deliver(kfarm, **options):
    return kfarm("nightly", "nightly.yaml", "--deliver", **options)


def begin(kfarm, *hooks, **keys):
    count_suite(kfarm, 1)
    configure(kfarm, *hooks, **keys)
    night(kfarm, broken=False)


@pytest.mark.parametrize(("refusal", "is_kept"), [(400, False), (403, True), (500, True)])
def test_one_refusal_holds_up_no_other_notice(kfarm, hook, refusal, is_kept):
    server = hook(lambda notice: reply(refusal if notice["verdict"] == "regressed" else 200))
    begin(kfarm, server.url, retry_seconds=0 if refusal == 500 else 60)
    said = night(kfarm, broken=True).stderr
    (refused,) = runs(server)
    assert f"the notice of run {refused} with HTTP status {refusal}" in said
    assert (f"notice of run {refused} and takes later ones" in night(kfarm, broken=False).stderr) != is_kept
    assert [post["verdict"] for post in server.posts] == ["regressed", "regressed", "clean"]
    deliver(kfarm, status=3 if is_kept else 0)
    assert runs(server)[3:] == [refused] * is_kept


def test_a_notice_that_is_always_unfit_is_not_posted_for_ever(kfarm, hook):
    server = hook(lambda notice: reply(400))
    begin(kfarm, server.url)
    night(kfarm, broken=True)
    for _ in range(3):
        deliver(kfarm, status=3)
    said = deliver(kfarm, status=None).stderr
    assert f"notice of run {runs(server)[0]} with HTTP status 400" in said and "given up" in said
    assert not deliver(kfarm).stderr and len(server.posts) == 5


def test_notices_follow_a_replaced_url_or_are_named(kfarm, hook):
    gone, new = hook(lambda notice: reply(404)), hook()
    begin(kfarm, gone.url)
    night(kfarm, broken=True)
    night(kfarm, broken=False)
    waiting = sorted(set(runs(gone)))
    for hooks in ([], [new.url + "a", new.url + "b"], [{"url": new.url, "shape": "slack"}]):
        configure(kfarm, *hooks)
        said = deliver(kfarm, status=3).stderr
        assert all(f"run {run}" in said for run in waiting) and not new.posts
    configure(kfarm, new.url, name="another.yaml")
    kfarm("nightly", "another.yaml", "--deliver")
    assert not new.posts
    configure(kfarm, new.url)
    deliver(kfarm)
    deliver(kfarm)
    assert runs(new) == waiting and len(waiting) == 2


def test_hooks_that_trickle_hold_up_neither_reports_nor_other_hooks(kfarm, hook):
    def endless_headers(notice):
        reports.append((kfarm.folder / "junit.xml").read_text())
        return "200 X\r\nX: "

    reports, hooks = [], [hook(trickles=True), hook(endless_headers), hook()]
    begin(kfarm, *(server.url for server in hooks), retry_seconds=1, reports={"junit": "junit.xml"})
    said = night(kfarm, broken=True).stderr
    assert "webhook 2 has yet to take 1" in said and "webhook 1" not in said
    assert [len(server.posts) for server in hooks] == [1, 1, 1] and "<failure" in reports[0]


def test_a_hook_gets_the_pause_that_it_asks_for(kfarm, hook):
    answers = [reply(429, "Retry-After: 300\r\n"), reply(429, "Retry-After: 2\r\n"), reply(200), reply(200)]
    server = hook(lambda notice: answers.pop(0))
    begin(kfarm, {"url": server.url, "shape": "slack"}, retry_seconds=60)
    assert "HTTP status 429" in night(kfarm, broken=True).stderr and len(server.posts) == 1
    night(kfarm, broken=False)
    _, refused, first, second = server.posts
    assert first["at"] - refused["at"] > 1.9 and second["at"] - first["at"] > 0.9
    assert first["text"] == refused["text"] != second["text"]
    assert first["headers"]["User-Agent"] == kfarm("--version").stdout.strip().replace(" ", "/")


def test_the_farms_certificate_does_not_replace_the_systems(kfarm, hook):
    """In a mount namespace whose system certificates are a bundle alone, as on Red Hat."""
    require(subprocess.run(["unshare", "--mount", "true"]).returncode == 0, "namespaces")
    for name in ("public", "farm"):
        command = f"openssl req -x509 -newkey ed25519 -nodes -keyout {name}.key -out {name}.pem -subj /CN={name}"
        command += " -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(command.split(), cwd=kfarm.folder, check=True, capture_output=True)
    kfarm.write("certs/ca-certificates.crt", (kfarm.folder / "public.pem").read_text())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(kfarm.folder / "public.pem", kfarm.folder / "public.key")
    server = hook(tls=tls)
    begin(kfarm, server.url)
    kfarm.env["KFARM_CA_FILE"] = "farm.pem"
    assert "certificate" in night(kfarm, broken=True).stderr and not server.posts
    deliver(kfarm, prefix=["unshare", "--mount", "sh", "-c", 'mount --bind certs /etc/ssl/certs && exec "$@"', "sh"])
    assert len(server.posts) == 1
