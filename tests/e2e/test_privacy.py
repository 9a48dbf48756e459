"""What a farm keeps from those who have no token, with no setting changed."""

import json
import os
import re
import socket
import stat
import subprocess
import sys
import urllib.error

import pytest
from farm import Farm, fetch, free_port, serve
from harness import needs_cuda, wait_for
from network import HUB_ADDRESS, Network

from suites import COUNT_PTX, SCALE, count_suite, scale_suite, write_suite

STATUS_OF = """
import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1])
for path in sys.argv[2:]:
    connection.request("GET", path)
    answer = connection.getresponse()
    answer.read()
    print(answer.status)
"""


@pytest.fixture
def network():
    hosts = Network("privacy")
    yield hosts.inside(hosts.hub)
    hosts.close()


def statuses_inside(network, address, *paths):
    command = [*network, sys.executable, "-c", STATUS_OF, address, *paths]
    return [int(word) for word in subprocess.check_output(command).split()]


def source_routes(source):
    paths = [f"artefacts/{source}", f"artefacts/{source}/", f"%61rtefacts/{source}", f"views/text/{source}"]
    return [f"api/v1/{path}" for path in (*paths, "views/pressure/1/0", "views/sass/1/0", "runs/1/sources?suite=count")]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_sources_need_the_token_where_results_do_not(kfarm):
    farm = Farm(kfarm)
    farm.agent("a")
    (result,) = kfarm.results(count_suite(kfarm, 1))
    routes = source_routes(result["source_hash"]) + [f"api/v1/artefacts/{result['ptx_hash']}"]
    for route in routes:
        assert [farm.request(f"/{route}", token=token)[0] for token in (None, True)] == [401, 200], route
    assert farm.request(f"/{routes[0]}", "HEAD")[0] == 401
    assert bytes.fromhex(farm.api(f"artefacts/{result['source_hash']}")["hex"]).decode() == COUNT_PTX.lstrip()
    assert [farm.request(path)[0] for path in ("/", "/metrics", "/api/v1/runs/1")] == [200] * 3

    farm.coordinator.terminate()
    farm.coordinator.wait()
    farm.config.write_text("sources_need_token: false")
    farm.start()
    assert farm.request(f"/{routes[0]}")[0] == 200


def test_lines_that_a_compiler_quotes_need_the_token(kfarm):
    farm = Farm(kfarm)
    farm.agent("a")
    kfarm("run", scale_suite(kfarm))
    kfarm("run", scale_suite(kfarm, SCALE.replace("FACTOR;", 'missing + sizeof "trade\\secret";')), status=1)
    assert "secret" in farm.api("runs/2")["results"][0]["message"]
    for path in ("runs/2", "runs/2/results", "views/result/2/0", "changes", "views/verdict"):
        status, body = farm.request(f"/api/v1/{path}")
        assert status == 200 and json.loads(body) and "secret" not in body, path
    (result,) = json.loads(farm.request("/api/v1/runs/2")[1])["results"]
    assert "missing" in result["message"] and result["message"].endswith("needs the token.)")
    assert {**result, "message": ""} == {**farm.api("runs/2")["results"][0], "message": ""}


@needs_cuda
def test_lines_that_a_warning_quotes_need_the_token_and_a_users_own_do_not(kfarm):
    farm = Farm(kfarm)
    farm.agent("a")
    suite = scale_suite(kfarm, SCALE.replace("FACTOR;", "FACTOR; int unused; // trade secret"))
    kfarm("run", suite, "--label", "two\nlines")
    assert "secret" in str(farm.api("runs/1")["results"][0]["remarks"])
    for path in ("runs/1", "runs/1/results", "views/result/1/0"):
        body = farm.request(f"/api/v1/{path}")[1]
        assert "never referenced" in body and "secret" not in body and r'"two\nlines"' in body, path


def test_only_the_address_that_serve_prints_opens_the_sources(kfarm):
    (result,) = kfarm.results(count_suite(kfarm, 1), "--on", "sim")
    link = serve(kfarm)
    plain, token = re.fullmatch(r"(http://[^/]+/)(\w{32})/", link).groups()
    assert "<html" in fetch(link) and fetch(f"{plain}api/v1/runs") == fetch(f"{link}api/v1/runs")
    for route in source_routes(result["source_hash"]):
        assert fetch(link + route)
        for site, status in ((plain, 401), (f"{plain}{token[:-1]}x/", 404)):
            with pytest.raises(urllib.error.HTTPError, match=str(status)):
                fetch(site + route)
    assert token not in serve(kfarm)


def test_a_server_on_loopback_answers_only_to_its_own_names(kfarm):
    farm = Farm(kfarm)
    own = ["localhost", "LOCALHOST.:80", "farm.localhost:7421", "127.0.0.1:1", "127.8.8.8", "[::1]:7421"]
    foreign = ["other.example", "localhost.other.example", "127.0.0.1.other.example:80", "notlocalhost", "0.0.0.0"]
    for url in (farm.url, serve(kfarm).rstrip("/")):
        farm.url = url
        for path in ("/", "/metrics", "/api/v1/runs"):
            seen = [farm.request(path, headers={"Host": host})[0] for host in own + foreign]
            assert seen == [200] * len(own) + [403] * len(foreign)


def test_a_named_proxy_is_answered_and_its_readers_need_the_token(kfarm):
    farm = Farm(kfarm, "host_names: [farm.example]")
    proxy = {"Host": "Farm.example:443"}
    assert [farm.request("/api/v1/runs", token=token, headers=proxy)[0] for token in (None, True)] == [401, 200]
    assert farm.request("/", headers={"Host": "other.example"})[0] == 403


def test_a_proxys_password_is_not_taken_for_the_token(kfarm):
    farm = Farm(kfarm)
    basic = {"Authorization": "Basic YWxpY2U6cHc="}
    assert [farm.request(path, headers=basic)[0] for path in ("/", "/healthz", "/api/v1/runs")] == [200] * 3
    assert farm.request("/api/v1/runs", "POST", {}, headers=basic)[0] == 401


@pytest.mark.parametrize(("config", "results"), [("", 401), ("reads_need_token: false", 200)])
def test_beyond_loopback_reads_need_the_token(kfarm, network, config, results):
    kfarm.start(
        "coordinator", "--dir", "farm", "--http", "*:7421", "--config", kfarm.write("c", config), prefix=network
    )
    wait_for((kfarm.folder / "farm/url").exists, "the coordinator")
    paths = ("/", "/healthz", "/metrics", "/api/v1/runs", f"/api/v1/artefacts/{'0' * 64}")
    for host in (HUB_ADDRESS, "127.0.0.1"):
        assert statuses_inside(network, f"{host}:7421", *paths) == [200, 200, results, results, 401]

    # A proxy would read the token, so the command goes round it; nothing listens at its address.
    env = {"KFARM_TOKEN": (kfarm.folder / "farm/token").read_text(), "http_proxy": "http://127.0.0.1:9", "no_proxy": ""}
    kfarm("status", "--farm", f"{HUB_ADDRESS}:7421", env=env, prefix=network)


def test_beyond_loopback_serve_prints_a_token_and_asks_for_it(kfarm, network):
    server = kfarm.start("serve", "--http", f"{HUB_ADDRESS}:7421", prefix=network)
    assert server.stdout.readline().endswith(f"http://{HUB_ADDRESS}:7421/\n")
    assert statuses_inside(network, f"{HUB_ADDRESS}:7421", "/", "/api/v1/runs") == [200, 401]
    token = re.search(r"\w{32}", server.stdout.readline())[0]
    kfarm("status", "--farm", f"{HUB_ADDRESS}:7421", env={"KFARM_TOKEN": token}, prefix=network)


@pytest.mark.parametrize("variable", ["http_proxy", "all_proxy"])
def test_no_request_for_this_machine_goes_to_a_proxy(kfarm, variable):
    farm = Farm(kfarm)
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        env = {variable: f"http://127.0.0.1:{proxy.getsockname()[1]}", "no_proxy": "", "NO_PROXY": ""}
        for url, token in ((farm.url, farm.token), (farm.url.replace("127.0.0.1", "localhost"), "")):
            kfarm("status", "--farm", url, env={**env, "KFARM_TOKEN": token})
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_a_password_in_the_farms_url_is_neither_stored_nor_shown(kfarm):
    farm = Farm(kfarm)
    suite = count_suite(kfarm, 1)
    for option in (["--farm", f"http://ci:hunter2@{farm.http}"], [f"--farm=ci:hunter2@{farm.http}"]):
        kfarm("run", suite, "--detach", *option)
    typed = {"key": "0" * 64, "kind": "run", "command": f"kfarm run --farm ci:hunter2@{farm.http}"}
    farm.request("/api/v1/runs", "POST", typed, token=True)
    commands = [run["command"] for run in farm.api("runs")["runs"]]
    assert len(commands) == 3 and all(farm.http in command and "hunter2" not in command for command in commands)
    for password in ("hunter2", "x/hunter2", "x@hunter2"):
        said = kfarm("status", "--farm", f"http://ci:{password}@127.0.0.1:{free_port()}", status=None).stderr
        assert "cannot reach the farm at http://127.0.0.1" in said and "hunter2" not in said


def test_a_password_in_a_sources_url_is_not_shown(kfarm):
    farm = Farm(kfarm)
    for place, cause in (
        (f"{farm.http}/none.cu", "status 404"),
        (f"{farm.http}/healthz", "has the sha256"),
        (f"127.0.0.1:{free_port()}/k.cu", "cannot fetch"),
    ):
        source = {"url": f"http://ci:hunter2@{place}", "sha256": "0" * 64}
        said = kfarm("check", write_suite(kfarm, {"name": "k", "source": source}), status=None).stderr
        assert cause in said and f"http://{place}" in said and "hunter2" not in said


def test_a_farms_folder_and_an_agents_cache_are_their_owners_alone(kfarm):
    before = os.umask(0o022)
    try:
        farm = Farm(kfarm)
        farm.agent("a")
        kfarm.results(count_suite(kfarm, 1))
    finally:
        os.umask(before)
    assert [path.name for path in (farm.dir, *farm.dir.rglob("*")) if mode(path) & 0o077] == []
    assert mode(kfarm.folder / "a.cache/store") == 0o700

    farm.coordinator.terminate()
    farm.coordinator.wait()
    for name, opened in ((".", 0o755), ("kfarm.db", 0o644), ("files", 0o755), ("runs", 0o750)):
        (farm.dir / name).chmod(opened)
    farm.start()
    assert [mode(farm.dir / name) for name in (".", "kfarm.db", "files", "runs")] == [0o755, 0o600, 0o700, 0o750]
    assert json.loads(farm.request("/api/v1/runs/1")[1])["results"]


def test_a_coordinator_listens_on_a_name(kfarm):
    farm = Farm(kfarm, host="localhost")
    farm.agent("a")
    assert list(farm.agents()) == ["a"]
