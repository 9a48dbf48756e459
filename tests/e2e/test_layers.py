"""Includes run only the way that the table in docs/internals/architecture.md says."""

import re

from harness import ROOT


def test_includes_keep_to_the_architecture():
    rows = re.findall(r"^\| `(\w+)/` \|.*\| ([^|]+) \|$", (ROOT / "docs/internals/architecture.md").read_text(), re.MULTILINE)
    folders = {folder for folder, _ in rows}
    assert folders == {path.relative_to(ROOT).parts[0] for path in ROOT.glob("*/*.h")} - {"tests"}
    for folder, others in rows:
        allowed = folders if others == "all" else {folder, *others.split(", ")}
        for path in (ROOT / folder).glob("**/*.[ch]"):
            for include in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE):
                assert include.split("/")[0] in allowed and ".." not in include, f"{path} includes {include}"
