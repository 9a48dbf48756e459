"""The `kfarm` command that pip installs, and `python -m kfarm`."""

import os
import signal
import sys

from ._command import environment, own_program


def main() -> None:
    # Not program(), which might find this very script on PATH.
    program = own_program() or sys.exit("kfarm: this package has no program; install it again with pip")
    # Python ignores these, and a program that it becomes would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execve(program, ["kfarm", *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
