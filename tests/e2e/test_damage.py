"""What damaged stores and killed commands leave behind is mended by the next command."""

import pytest
from farm import Farm
from harness import wait_for

from suites import count_suite, statuses

DAMAGES = {"emptied": lambda contents: b"", "altered": lambda contents: contents.replace(b"ret;", b"rot;")}


def damage(how, *stores):
    paths = [path for store in stores for path in store.iterdir()]
    assert any(b".entry" in path.read_bytes() for path in paths)
    for path in paths:
        path.write_bytes(DAMAGES[how](path.read_bytes()))


@pytest.mark.parametrize("how", DAMAGES)
def test_a_damaged_file_in_the_cache_is_fetched_again(kfarm, how):
    kfarm.use_empty_cache()
    kfarm.results(count_suite(kfarm, 2), "--on", "sim")
    damage(how, kfarm.folder / "cache/store")
    assert statuses(kfarm.results("count.yaml", "--on", "sim")) == ["unchecked", "pass"]


def test_a_running_farm_mends_both_its_stores(kfarm):
    farm = Farm(kfarm)
    farm.agent("a")
    kfarm.results(count_suite(kfarm, 2))
    damage("altered", farm.dir / "files", kfarm.folder / "a.cache/store")
    assert statuses(kfarm.results("count.yaml")) == ["unchecked", "pass"]


def test_the_folder_of_a_killed_command_goes_and_that_of_a_living_one_stays(kfarm):
    def start(name):
        before = set(temporary.iterdir())
        process = kfarm.start("run", endless, "--on", "sim", "--db", f"{name}.db")
        wait_for(lambda: [path for path in set(temporary.iterdir()) - before if (path / "join.yaml").exists()], name)
        return process

    temporary, endless = kfarm.folder / "tmp", count_suite(kfarm, 1, 4_000_000_000, name="endless.yaml")
    (temporary / "kfarm-bundle").mkdir()
    start("living")
    kept = set(temporary.iterdir())
    killed = start("killed")
    killed.kill()
    killed.wait()
    assert set(temporary.iterdir()) > kept
    kfarm("run", count_suite(kfarm, 1), "--on", "sim")
    assert set(temporary.iterdir()) == kept
