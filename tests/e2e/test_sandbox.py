"""An agent serves only with its sandbox in force, and the sandbox admits toolchains as people install them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from farm import Farm
from harness import PTXAS, ROOT, needs_cuda, require
from package import require_modules

from suites import SCALE, count_suite, scale_suite, statuses

OLD_KERNEL = """
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    struct sock_filter landlock_is_missing[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 444, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, landlock_is_missing}) ||
           execv(argv[1], argv + 1);
}
"""


@pytest.fixture
def farm(kfarm):
    require(kfarm.json("doctor")["sandbox"]["landlock"], "Landlock")
    return Farm(kfarm)


def test_without_landlock_an_agent_serves_only_if_told(kfarm):
    old_kernel = [kfarm.folder / "old-kernel"]
    subprocess.run(["cc", "-xc", "-", "-o", *old_kernel], input=OLD_KERNEL, text=True, check=True)
    farm = Farm(kfarm)
    assert farm.agent("a", wait=False, prefix=old_kernel).wait(30) == 2
    assert "no Landlock" in farm.log("a") and "allow_partial_sandbox" in farm.log("a") and not farm.agents()
    farm.agent("b", "--config", kfarm.write("agent.yaml", "allow_partial_sandbox: true"), prefix=old_kernel)
    assert "no Landlock" in farm.log("b")
    assert "b: the sandbox is not in force: the kernel has no Landlock" in kfarm("status").stdout
    for place in ([], ["--db", "local.db"]):
        assert statuses(kfarm.results(count_suite(kfarm, 1), "--on", "sim", *place, prefix=old_kernel)) == ["unchecked"]


def test_status_names_the_agents_whose_sandbox_is_off(kfarm, farm):
    farm.agent("a")
    farm.agent("b", "--config", kfarm.write("agent.yaml", "sandbox: false"))
    (line,) = (line for line in kfarm("status").stdout.splitlines() if "sandbox" in line)
    assert line.startswith("b: the sandbox is not in force: the config turns")


def test_the_sandbox_builds_without_landlocks_header(kfarm):
    kfarm.write("linux/landlock.h", "#error Linux 5.12 has no such header\n")
    flags = ["-fsyntax-only", "-D_GNU_SOURCE", f"-I{kfarm.folder}", f"-I{ROOT}"]
    subprocess.run(["cc", *flags, ROOT / "agent/worker/sandbox.c"], check=True)


@needs_cuda
def test_a_toolkit_of_links_compiles_and_opens_nothing_else(kfarm, farm):
    view = kfarm.folder / "view"
    subprocess.run(["cp", "-rsL", Path(PTXAS).resolve().parents[1], view], check=True)
    (view / "bin/nvcc").unlink(missing_ok=True)  # which would open the folders that lie beside its target
    (view / "include/up").symlink_to(kfarm.folder)
    farm.agent("a", "--toolchain", view)
    (result,) = kfarm.results(scale_suite(kfarm, "#include <cuda_fp16.h>\n" + SCALE))
    assert (result["status"], result["front_end"]) == ("unchecked", "nvrtc")
    (result,) = kfarm.results(scale_suite(kfarm, "#include <up/a.join>\n"), status=1)
    assert "secret key" not in result["message"]


@needs_cuda
def test_a_host_compiler_behind_ccache_compiles(kfarm, farm):
    require(shutil.which("ccache"), "ccache")
    (kfarm.folder / "bin").mkdir()
    (kfarm.folder / "bin/g++").symlink_to(shutil.which("ccache"))
    farm.agent("a", env={"PATH": f"{kfarm.folder}/bin:{os.environ['PATH']}"})
    code = "#include <stdio.h>\n" + SCALE + 'int main() { puts("host code"); }\n'
    assert statuses(kfarm.results(scale_suite(kfarm, code))) == ["unchecked"]


@needs_cuda
def test_a_header_beyond_the_sandbox_brings_the_advice_that_admits_it(kfarm, farm):
    """Named through a macro, so that the submitter does not send it along."""
    header = kfarm.write("site/factor.h", "#define FACTOR 3\n")
    suite = scale_suite(kfarm, f"#define TEXT(x) #x\n#include TEXT({header})\n{SCALE}")
    farm.agent("closed", "--tag", "closed")
    farm.agent("open", "--tag", "open", "--config", kfarm.write("agent.yaml", "sandbox_read: [site]"))
    assert "sandbox_read" in kfarm.results(suite, "--tag", "closed", status=1)[0]["message"]
    assert statuses(kfarm.results(suite, "--tag", "open")) == ["unchecked"]


REACHING_OUT = """
import fcntl, os, resource, socket
import triton

attempts = dict(
    chmod=lambda: os.chmod({private!r}, 0o644),
    fchmod=lambda: os.fchmod(os.open(__file__, os.O_RDONLY), os.stat(__file__).st_mode),
    chown=lambda: os.chown({private!r}, -1, os.getgid()),
    utime=lambda: os.utime({private!r}, (0, 0)),
    xattr=lambda: os.setxattr({private!r}, "user.mark", b"1"),
    truncate=lambda: os.truncate({private!r}, 0),
    datagram=lambda: socket.socketpair(type=socket.SOCK_DGRAM),
    limit=lambda: resource.prlimit({bystander}, resource.RLIMIT_NOFILE, (8, 8)),
    priority=lambda: os.setpriority(os.PRIO_PROCESS, {bystander}, 19),
    affinity=lambda: os.sched_setaffinity({bystander}, os.sched_getaffinity(0)),
    signal=lambda: os.kill({bystander}, 0),
    signal_within=lambda: os.kill(os.getppid(), 0),
    signal_by_file=lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {bystander}),
    session=os.setsid,
    group=lambda: os.setpgid(0, 0),
)
allowed = []
for name, attempt in attempts.items():
    try:
        attempt()
    except PermissionError:
        continue
    allowed.append(name)
assert not allowed, allowed

@triton.jit
def one(y):
    triton.language.store(y, 1)
"""


def test_a_source_that_is_a_program_changes_nothing_outside(kfarm, farm):
    require_modules("triton")
    farm.agent("a", env={"KFARM_PYTHON": sys.executable})
    private = kfarm.write("private", "text")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        kfarm.write("one.py", REACHING_OUT.format(private=str(private), bystander=bystander.pid))
        case = "{name: one, source: one.py, grid: 1, args: [{name: y, type: i32, count: 1, expect: 1}]}"
        (result,) = kfarm.results(kfarm.write("suite.yaml", f"cases: [{case}]"), "--on", "sim", status=None)
    assert (result["status"], result["message"]) == ("pass", None)
