"""Agents from a real one-node Slurm, in a network namespace of its own."""

import json
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from farm import Farm
from harness import PROGRAM, require, wait_for
from network import Network

from suites import count_suite, statuses


class Slurm:
    def __init__(self, network, folder):
        self.inside, self.folder, self.daemons = network.inside(network.hub), folder, []
        self.env = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}

    def start(self):
        folder = self.folder
        folder.chmod(0o755)
        settings = {
            "ClusterName": "test",
            "SlurmctldHost": f"{socket.gethostname().split('.')[0]}(127.0.0.1)",
            "SlurmUser": "root",
            "AuthInfo": f"socket={folder}/munge.socket",
            "StateSaveLocation": folder / "state",
            "SlurmdSpoolDir": folder / "spool",
            "SlurmctldPidFile": folder / "controller.pid",
            "SlurmdPidFile": folder / "node.pid",
            "ProctrackType": "proctrack/linuxproc",
            "MailProg": "/bin/true",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_CPU",
            "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0",
            "SlurmdParameters": "config_overrides",
            "NodeName": "node NodeAddr=127.0.0.1 CPUs=4",
            "PartitionName": "main Nodes=node Default=YES\nPartitionName=hidden Nodes=node Hidden=YES",
        }
        (folder / "slurm.conf").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        self.run("mungekey", "-c", "-k", folder / "munge.key")
        files = {"key-file": "munge.key", "socket": "munge.socket", "pid-file": "munge.pid", "seed-file": "munge.seed"}
        self.daemon("munged", "-F", "--force", *(f"--{option}={folder / name}" for option, name in files.items()))
        wait_for((folder / "munge.socket").exists, "munge")
        self.daemon("slurmctld", "-D")
        self.daemon("slurmd", "-D", "-N", "node")
        wait_for(lambda: self.run("sinfo", "-h", "-o", "%t", check=False) == ["idle"], "the node")

    def daemon(self, *command):
        with open(self.folder / f"{command[0]}.log", "w") as log:
            self.daemons.append(subprocess.Popen([*self.inside, *command], env=self.env, stdout=log, stderr=log))

    def run(self, *command, check=True):
        ended = subprocess.run([*self.inside, *command], env=self.env, check=check, capture_output=True, text=True)
        return ended.stdout.split()

    def jobs(self, *options):
        return self.run("squeue", "-h", "-o", "%i", *options)

    def stop(self):
        try:
            self.run("scancel", "--user=root", check=False)
            wait_for(lambda: not self.jobs(), "Slurm's jobs to end")
        finally:
            for daemon in reversed(self.daemons):
                daemon.terminate()
                daemon.wait(60)


@pytest.fixture
def slurm(kfarm):
    require(shutil.which("slurmctld", path="/usr/sbin"), "Slurm (scripts/packages slurm)")
    network = Network("slurm")
    with tempfile.TemporaryDirectory() as folder:  # munge needs a short path
        cluster = Slurm(network, Path(folder))
        try:
            cluster.start()
            kfarm.env["SLURM_CONF"] = cluster.env["SLURM_CONF"]
            yield cluster
        finally:
            cluster.stop()
            network.close()


def config(**slurm):
    defaults = {"max_agents": 2, "idle_seconds": 2, "poll_seconds": 0.3, "agent_args": ["--on", "sim", "--jobs", "1"]}
    return json.dumps({"lease_seconds": 3, "slurm": {**defaults, **slurm}})


def test_a_run_outlives_a_cancelled_allocation_and_idle_agents_leave(kfarm, slurm):
    farm = Farm(kfarm, config(tags=["$(a b)"]), prefix=slurm.inside)
    assert slurm.jobs() == []
    suite = count_suite(kfarm, 96, 300000)
    run = kfarm("run", suite, "--detach", "--no-estimate", "--tag", "$(a b)", prefix=slurm.inside).stdout.strip()
    wait_for(lambda: farm.sql("SELECT done FROM runs") > [(2,)], "the first results")
    victim = min(slurm.jobs("-t", "RUNNING"), key=int)
    slurm.run("scancel", "--full", "--signal=KILL", victim)
    assert farm.sql("SELECT state FROM runs") == [("running",)]

    wait_for(
        lambda: len(slurm.jobs("-t", "PENDING,RUNNING")) > 2 or farm.sql("SELECT done FROM runs") == [(96,)],
        "the end",
        180,
    )
    assert len(slurm.jobs("-t", "PENDING,RUNNING")) <= 2
    assert statuses(kfarm.json("attach", run, prefix=slurm.inside)["results"]) == ["unchecked"] + ["pass"] * 95
    wait_for(lambda: not slurm.jobs(), "the idle agents to leave")
    assert any("with nothing to do" in log.read_text() for log in farm.dir.glob("slurm/*.log"))

    farm.coordinator.terminate()
    farm.coordinator.wait()
    farm.config.write_text(config(sbatch_args=["--partition=absent"]))
    farm.start()
    kfarm("run", suite, "--detach", prefix=slurm.inside)

    def pause():
        return kfarm.json("status", prefix=slurm.inside)["slurm"]["next_try_in_seconds"] or 0

    wait_for(lambda: pause() > 1, "the pause to grow")
    assert "invalid partition" in kfarm("status", prefix=slurm.inside).stdout


def test_jobs_on_a_hidden_partition_are_counted_and_cancelled(kfarm, slurm):
    """Slurm hides nothing from root, so the coordinator is another user's. Its jobs are held, and so stay pending."""
    home = slurm.folder / "nobody"
    home.mkdir()
    shutil.copy(PROGRAM, home / "kfarm")
    shutil.chown(home, "nobody")
    (home / "config.yaml").write_text(config(max_agents=1, poll_seconds=0.1, sbatch_args=["-phidden", "--hold"]))
    kfarm.env.update(SQUEUE_STATES="all", SQUEUE_PARTITION="main", SCANCEL_PARTITION="main")
    as_nobody = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "env", "-C", home]
    kfarm.program = home / "kfarm"
    coordinator = kfarm.start("coordinator", "--dir=farm", "--config=config.yaml", prefix=[*slurm.inside, *as_nobody])
    wait_for((home / "farm/url").exists, "the coordinator")
    kfarm.env.update(KFARM_FARM="127.0.0.1:7421", KFARM_TOKEN=(home / "farm/token").read_text())

    def allocations():
        listed = kfarm.json("status", prefix=slurm.inside)["slurm"]["allocations"]
        return [allocation["reason"] for allocation in listed]

    for run in (1, 2):
        kfarm("run", count_suite(kfarm, 1), "--detach", prefix=slurm.inside)
        wait_for(lambda: allocations() == ["JobHeldUser"], "the job to be listed", 10)
        assert slurm.jobs() == [str(run)]
        kfarm("cancel", run, prefix=slurm.inside)
        wait_for(lambda: not slurm.jobs() and not allocations(), "the job to be cancelled", 10)
    coordinator.terminate()
    assert coordinator.wait() == 0


@pytest.mark.parametrize("words", [["-M", "far"], ["-Mfar"], ["--clusters=far"], ["--cluster", "far"]])
def test_the_cluster_that_jobs_go_to_is_the_one_that_is_asked(kfarm, words):
    """With scripts for Slurm's commands, since several clusters need its accounting database."""
    answers = {"sbatch": "echo '7;far'", "squeue": "test ! -e sbatch.args || printf 'CLUSTER: far\\n7|PENDING|None\\n'"}
    for name in ("sbatch", "squeue", "scancel"):
        kfarm.write(f"bin/{name}", f'#!/bin/sh\necho "$@" >>{name}.args\n{answers.get(name, "")}\n').chmod(0o755)
    kfarm.env["PATH"] = f"{kfarm.folder}/bin:{kfarm.env['PATH']}"
    Farm(kfarm, config(poll_seconds=0.1, sbatch_args=words))
    kfarm("run", count_suite(kfarm, 1), "--detach")
    wait_for((kfarm.folder / "sbatch.args").exists, "sbatch")
    kfarm("cancel", 1)
    cancelled = kfarm.folder / "scancel.args"
    assert "--clusters far" in wait_for(lambda: cancelled.exists() and cancelled.read_text(), "scancel")
    assert "--clusters far" in (kfarm.folder / "squeue.args").read_text()
