"""Hosts for a test: network namespaces of its own, which reach nothing but each other."""

import os
import subprocess

from harness import require

HUB_ADDRESS = "192.0.2.1"


def ip(*args):
    subprocess.run(["ip", *args], check=True)


class Network:
    """A hub, and spokes that each have one link to it."""

    def __init__(self, name, spokes=0):
        self.hub, *self.spokes = (f"kfarm-{name}-{os.getpid()}-{index}" for index in range(spokes + 1))
        require(os.geteuid() == 0 and subprocess.run(["ip", "netns", "add", self.hub]).returncode == 0, "namespaces")
        ip("-n", self.hub, "link", "set", "lo", "up")
        ip("-n", self.hub, "address", "add", f"{HUB_ADDRESS}/32", "dev", "lo")
        ip("-n", self.hub, "link", "add", "switch", "up", "type", "bridge")
        ip("-n", self.hub, "route", "add", "192.0.2.0/24", "dev", "switch")
        for index, spoke in enumerate(self.spokes):
            ip("netns", "add", spoke)
            ip(
                "-n",
                self.hub,
                "link",
                "add",
                f"port{index}",
                "up",
                "type",
                "veth",
                "peer",
                "name",
                "eth",
                "netns",
                spoke,
            )
            ip("-n", spoke, "address", "add", f"192.0.2.{index + 2}/24", "dev", "eth")
            ip("-n", spoke, "link", "set", "eth", "up")
            self.connect(index)

    def connect(self, index):
        ip("-n", self.hub, "link", "set", f"port{index}", "master", "switch")

    def cut(self, index):
        """Packets vanish, and neither end is told."""
        ip("-n", self.hub, "link", "set", f"port{index}", "nomaster")

    @staticmethod
    def inside(host):
        return ["ip", "netns", "exec", host]

    def close(self):
        for host in (self.hub, *self.spokes):
            ip("netns", "delete", host)
