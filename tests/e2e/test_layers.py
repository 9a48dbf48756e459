"""Includes run only the way that the table of rooms in docs/internals/architecture.md says."""

import graphlib
import re

import pytest
from harness import ROOT

PAGE = (ROOT / "docs/internals/architecture.md").read_text()
OUTSIDE = ("tests", "bench", "suites", "build", "python")


def read_rooms(page):
    """{the room's folders: what it may include}. Each of the latter is the start of a path."""
    rows = re.findall(r"^\| (`\S+/`[^|]*) \|.*\| ([^|]+) \|$", page, re.MULTILINE)
    return {tuple(re.findall("`(.+?)`", folders)): tuple(re.findall("`(.+?)`", allowed)) for folders, allowed in rows}


def room_of(rooms, path):
    """The one with the longest folder that holds it."""
    homes = [(len(folder), room) for room in rooms for folder in room if path.startswith(folder)]
    assert homes, f"{path} is in no room"
    return max(homes)[1]


def check(rooms, includes):
    for path, include in includes:
        room = room_of(rooms, path)
        is_allowed = room_of(rooms, include) == room or include.startswith(rooms[room])
        assert is_allowed and ".." not in include, f"{path} includes {include}"
    needs = {room: set() for room in rooms}
    for path, include in includes:
        needs[room_of(rooms, path)] |= {room_of(rooms, include)} - {room_of(rooms, path)}
    graphlib.TopologicalSorter(needs).prepare()


def sources():
    folders = [folder for folder in ROOT.iterdir() if folder.name not in OUTSIDE and not folder.name.startswith(".")]
    return {str(path.relative_to(ROOT)): path.read_text() for folder in folders for path in folder.glob("**/*.[ch]")}


def test_includes_keep_to_the_rooms():
    rooms, texts = read_rooms(PAGE), sources()
    assert {room_of(rooms, path) for path in texts} == set(rooms)
    check(rooms, [(path, name) for path in texts for name in re.findall(r'^#include "(.*)"', texts[path], re.M)])


def test_a_forbidden_include_and_a_circle_are_found():
    rooms = read_rooms(PAGE)
    with pytest.raises(AssertionError, match="includes"):
        check(rooms, [("results/judge/a.c", "results/store/db.h")])
    rooms["results/judge/",] += ("results/store/",)
    with pytest.raises(graphlib.CycleError):
        check(rooms, [("results/judge/a.c", "results/store/db.h"), ("results/store/a.c", "results/judge/rules.h")])


def test_commands_are_thin_and_keep_their_options_to_themselves():
    texts = sources()
    assert sum(text.count("\n") for path, text in texts.items() if path.startswith("cli/")) < 6000
    assert [path for path in texts if not path.startswith("cli/") and re.search(r"\bOptions [*\w]", texts[path])] == []
