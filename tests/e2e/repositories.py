"""Git repositories with the histories that a test needs."""

import hashlib
import os
import subprocess

SETTINGS = ("user.name=t", "user.email=t@t", "protocol.file.allow=always", "commit.gpgSign=false")


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *words, **options):
        command = ["git", *(f for setting in SETTINGS for f in ("-c", setting)), *map(str, words)]
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        return subprocess.check_output(command, cwd=self.folder, env=env, text=True, **options).strip()

    def commit(self, subject, files=None):
        """`files` is {path: text, or None to remove it}. Gives the commit's id."""
        for name, text in (files or {}).items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
            self.git("add", "--all", "--", name)
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def commit_many(self, versions):
        """The first commits of the repository, one for each {path: text}, in one call of git. Gives their ids."""
        stream = ""
        for number, files in enumerate(versions):
            subject = f"Step {number}"
            stream += (
                f"commit refs/heads/main\ncommitter t <t@t> {10**9 + number} +0000\ndata {len(subject)}\n{subject}\n"
            )
            stream += "".join(f"M 100644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in files.items())
        self.git("fast-import", "--quiet", input=stream)
        self.git("reset", "-q", "--hard")
        return self.git("rev-list", "--reverse", "HEAD").split()

    def fingerprint(self):
        """Of every file, git's own too."""
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        return {path: (hashlib.sha256(path.read_bytes()).digest(), path.stat().st_mtime_ns) for path in paths}
