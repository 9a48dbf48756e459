"""The `kfarm` command that pip installs, and `python -m kfarm`."""

import os
import signal
import sys

from ._command import environment, program


def main() -> None:
    # Python ignores these, and a program that it becomes would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execve(program(), ["kfarm", *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
