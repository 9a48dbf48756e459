"""Builds the kfarm command with make, and puts it into the wheel."""

import os
import subprocess
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildCommand(BuildHookInterface):  # type: ignore[misc,type-arg,unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "all"], cwd=self.root, check=True)
        if version == "editable":
            return
        for name in ("kfarm", "libkfarm-preload.so"):
            build_data["force_include"][os.path.join(self.root, "build", name)] = f"kfarm/bin/{name}"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
