"""Temporary files: folders that go with their owner or this process, however it ends, and drafts of lasting files."""

from __future__ import annotations

import functools
import os
import secrets
import shutil
import subprocess
import tempfile
import weakref
from pathlib import Path

# It waits in the background for the end of its input, which comes when Python and its forks have all ended.
JANITOR = 'exec 3<&0; (read -r line <&3; rm -rf -- "$1"*) &'


@functools.cache
def _watched_prefix(parent: str) -> str:
    prefix = f"kfarm-{secrets.token_hex(8)}-"
    reader, _never_closed = os.pipe()
    command = ["/bin/sh", "-c", JANITOR, "kfarm-janitor", os.path.join(parent, prefix)]
    silent = subprocess.DEVNULL
    env = {"PATH": os.defpath}
    subprocess.run(command, stdin=reader, stdout=silent, stderr=silent, cwd="/", env=env, start_new_session=True)
    os.close(reader)
    return prefix


def _remove(folder: Path, maker: int) -> None:
    """A fork that ends must leave its parent's files alone."""
    if os.getpid() == maker:
        shutil.rmtree(folder, ignore_errors=True)


def write_whole(path: Path, text: str) -> None:
    """A reader finds the old file or the new one."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def folder_for(owner: object) -> Path:
    parent = os.path.abspath(tempfile.gettempdir())
    folder = Path(tempfile.mkdtemp(prefix=_watched_prefix(parent), dir=parent))
    weakref.finalize(owner, _remove, folder, os.getpid())
    return folder
