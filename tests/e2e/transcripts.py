"""Reads the examples of a page, and types them into a shell as its reader would. CONTRIBUTING.md has the rules."""

import re
import shlex
import subprocess
from dataclasses import dataclass
from typing import Optional

BLOCK = re.compile(r"(?P<lead>[^\n]*)\n\n```(?P<language>\w*)\n(?P<text>.*?)^```", re.S | re.M)
SAVE = re.compile(r"[Ss]ave .*`(\S+)`.*:$")
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.M)

# What differs from run to run, or from host to host: ids, dates, estimates, and times and versions.
ID = re.compile(r"\b[0-9a-f]{7,}\b")
FIGURE = re.compile(rf"{ID.pattern}|\d{{4}}-\d\d-\d\dT[\d:]+Z|(?<=~)[\d.]+|\d+(\.\d+)+")
# On a terminal these lines are a bar, which is gone when the command ends.
PROGRESS = re.compile(r"^\[\d+/\d+\] .*\n", re.M)

# A reader waits for a server before typing the next line, and ends it at last.
PROLOGUE = """
set -e -o pipefail
trap 'kill -INT $(jobs -p) 2>/dev/null || true; wait' EXIT
listening() { until (: </dev/tcp/127.0.0.1/7421) 2>/dev/null; do kill -0 $!; sleep 0.05; done; }
joined() { until [[ $(kfarm status --farm http://127.0.0.1:7421) = *" idle "* ]]; do kill -0 $!; sleep 0.05; done; }
make() { :; }  # it is what runs this test
"""
END = "-- the command has ended --\n"


@dataclass
class Step:
    command: str
    shown: Optional[str] = None  # the output that the page gives
    span: Optional[tuple] = None  # where the page has the two


def steps_of(page, also_typed=()):
    """`also_typed` names languages whose `$` lines are run too, with no look at their output."""
    for block in BLOCK.finditer(page):
        if saved := SAVE.search(block["lead"]):
            yield Step(f"printf %s {shlex.quote(block['text'])} > {saved[1]}")
        elif block["language"] == "sh":
            yield Step(block["text"])
        elif block["language"] == "console":
            for step in COMMAND.finditer(page, *block.span("text")):
                yield Step(step[1], step[2], step.span())
        elif block["language"] in also_typed:
            yield from (Step(step[1]) for step in COMMAND.finditer(block["text"]))


def agrees(shown, printed):
    """`...` stands for anything."""
    shown, printed = (" ".join(FIGURE.sub("#", text).split()) for text in (shown, printed))
    return re.fullmatch(".*".join(re.escape(part.strip()) for part in shown.split("...")), printed) is not None


class Shell:
    def __init__(self, prefix, folder, env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen([*prefix, "timeout", "150", "bash"], cwd=folder, env=env, text=True, **pipes)
        self.ids = {}
        self.type(PROLOGUE)

    def type(self, command):
        script = re.sub(r"&( +#.*)?$", "& listening", command, flags=re.M)
        script = re.sub(r"(kfarm agent .*&) listening", r"\1 joined", script)
        print(f"{{ {script}\n}} </dev/null; printf %s '{END}'", file=self.process.stdin, flush=True)
        printed = ""
        while not printed.endswith(END):
            line = self.process.stdout.readline()
            assert line, f"This failed: {command}\n{printed}"
            printed += line
        return PROGRESS.sub("", printed.removesuffix(END))

    def follow(self, step):
        """Gives the command as typed and its output. A reader types the ids that were printed, not the page's."""
        command = ID.sub(lambda found: self.ids.get(found[0], found[0]), step.command)
        printed = self.type(command)
        self.ids.update(zip(ID.findall(step.shown or ""), ID.findall(printed)))
        return command, printed

    def close(self):
        self.process.communicate(timeout=60)
