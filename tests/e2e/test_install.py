"""What a new user meets first: the help, the man page, completion, and the ways to install."""

import os
import platform
import pty
import re
import select
import shutil
import subprocess
import tarfile
import time

import pytest
from harness import PLAIN_PROGRAM, PROGRAM, ROOT, require


def shell(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def helps():
    names = re.findall(r"^  (\w+) ", shell(PROGRAM, "--help").stdout, re.MULTILINE)
    assert {"run", "tune", "serve", "manual"} <= set(names)
    return {name: shell(PROGRAM, name, "--help").stdout for name in names}


def options_in(text):
    return re.findall(r"^ +(?:-o, )?(--[\w-]+)", text, re.MULTILINE)


def test_every_command_has_an_example_of_its_own_options(helps):
    for name, text in helps.items():
        example = text.splitlines()[-1]
        assert re.match(rf"example: kfarm {name}( |$)", example)
        assert set(re.findall(r" (--[\w-]+)", example)) <= set(options_in(text)), example


def test_the_manual_lists_every_command(helps):
    table = (ROOT / "docs/reference/commands.md").read_text()
    assert [name for name in helps if not re.search(rf"`{name}[ `]", table)] == []


def test_the_man_page_has_every_option_as_it_is_typed(kfarm, helps):
    require(shutil.which("groff"), "groff")
    page = shell("groff", "-man", "-Tutf8", "-P-cbou", "-ww", "-rLL=400n", input=kfarm("manual").stdout)
    assert page.stderr == ""
    sections = dict(re.findall(r"^   kfarm (\w+)(.*?Example: [^\n]*)", page.stdout, re.MULTILINE | re.DOTALL))
    assert list(sections) == list(helps)
    for name, text in helps.items():
        assert options_in(sections[name]) == options_in(text)
        assert sections[name].endswith(text.splitlines()[-1].removeprefix("example: "))
    assert kfarm("--version").stdout.strip() in page.stdout


def read_until(terminal, wanted):
    seen, deadline = "", time.monotonic() + 30
    while wanted not in seen:
        assert select.select([terminal], [], [], max(deadline - time.monotonic(), 0))[0], seen
        seen += os.read(terminal, 4096).decode()
    return seen


@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_a_real_shell_completes(kfarm, name):
    """Each line is typed with its tabs, into a shell whose `kfarm` prints its arguments."""
    require(shutil.which(name), name)
    kfarm.write("_kfarm", kfarm("completion", name).stdout)
    kfarm.write("my suite.yaml", "")
    kfarm.write("output/x", "")
    kfarm.write("outfile", "")
    command, setup = {
        "bash": (["bash", "--norc", "-i"], "source _kfarm"),
        "zsh": (["zsh", "-f", "-i"], "fpath+=($PWD); autoload compinit; compinit -D -u"),
    }[name]
    terminal, side = pty.openpty()
    streams = {"stdin": side, "stdout": side, "stderr": side}
    env = {"PATH": os.environ["PATH"], "TERM": "xterm", "HOME": str(kfarm.folder)}
    with subprocess.Popen(["setsid", "--ctty", *command], cwd=kfarm.folder, env=env, **streams) as process:
        try:
            os.write(terminal, f"""{setup}; kfarm() {{ printf '<%s>' "$@"; echo do''ne; }}; kfarm\n""".encode())
            read_until(terminal, "done")
            for typed, wanted in [
                ("tun\t--stra\tex\tmy\t", r"<tune><--strategy(><|=)exhaustive><my suite.yaml>"),
                ("run --on=si\t--db outf\t", r"<run><--on=sim><--db><outfile>"),
                ("invite a --dir out\t", r"<invite><a><--dir><output/?>"),
                ("export -o outf\t", r"<export><-o><outfile>"),
                ("serve --budg\t", r"<serve><--budg>"),
            ]:
                os.write(terminal, f"kfarm {typed}\n".encode())
                assert re.search(wanted, seen := read_until(terminal, "done")), seen
        finally:
            process.kill()
            os.close(terminal)
            os.close(side)


def test_completion_names_its_shells(kfarm):
    assert "bash and zsh" in kfarm("completion", "fish", status=2).stderr


@pytest.mark.parametrize(("value", "coloured"), [("", True), ("1", False)])
def test_no_color(kfarm, value, coloured):
    kfarm("init")
    terminal, side = pty.openpty()
    kfarm("run", "suite.yaml", "--on", "sim", stdout=side, env={"NO_COLOR": value, "TERM": "xterm"})
    assert ("\033[" in read_until(terminal, "pass")) == coloured
    os.close(terminal)
    os.close(side)


def make(kfarm, *arguments):
    """With the program that is there, and a build folder of the test's own."""
    build = kfarm.folder / "build"
    build.mkdir()
    (build / "kfarm").symlink_to(PLAIN_PROGRAM)
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    shell("make", "-C", ROOT, f"BUILD={build}", "--old-file", build / "kfarm", *arguments, env=env)
    return build


def check_installed(kfarm, prefix, data):
    assert list((prefix / "share").glob("man/man1/kfarm.1*")) and list((prefix / "share").glob("zsh/*/_kfarm"))
    assert (prefix / "share/bash-completion/completions/kfarm").read_text() == kfarm("completion", "bash").stdout
    for page in data.glob("**/*.md"):
        for target in re.findall(r"\]\((?!http)([^)# ]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    suite = data / "suites/starter/suite.yaml"
    assert "pass" in shell(prefix / "bin/kfarm", "run", suite, "--on", "sim", cwd=kfarm.folder, env=kfarm.env).stdout


def test_make_install(kfarm):
    make(kfarm, "install", f"DESTDIR={kfarm.folder}/staged here", "PREFIX=/srv/r&d")
    prefix = kfarm.folder / "staged here/srv/r&d"
    check_installed(kfarm, prefix, prefix / "share/kfarm")
    unit = (prefix / "share/kfarm/configs/systemd/kfarm-agent.service").read_text()
    assert "ExecStart=/srv/r&d/bin/kfarm agent" in unit


def test_make_deb(kfarm):
    require(shutil.which("dpkg-shlibdeps"), "dpkg-dev")
    (package,) = make(kfarm, "deb").glob("kfarm_*.deb")
    assert "libzmq5" in shell("dpkg-deb", "--field", package, "Depends").stdout
    shell("dpkg-deb", "--extract", package, kfarm.folder / "root")
    check_installed(kfarm, kfarm.folder / "root/usr", kfarm.folder / "root/usr/share/kfarm")


def test_make_bundle(kfarm):
    require(shutil.which("dpkg"), "dpkg")
    shell("tar", "-C", kfarm.folder, "-xf", make(kfarm, "bundle") / "kfarm-bundle.tar.gz")
    root = kfarm.folder / "kfarm"
    check_installed(kfarm, root, root)
    assert f"{root}/bin/../lib/kfarm/libzmq" in shell("ldd", root / "bin/kfarm").stdout
    for unit in root.glob("configs/systemd/*.service"):
        assert "\nExecStart=/opt/kfarm/bin/kfarm " in unit.read_text()


def test_the_bundle_asks_for_no_symbol_version_that_rhel_9_lacks(kfarm):
    if [int(part) for part in platform.libc_ver()[1].split(".")] > [2, 36]:
        pytest.skip("a bundle for RHEL 9 is built on Debian 12 or an older system")
    root = make(kfarm, "bundle") / "bundle/opt/kfarm"
    tables = shell("objdump", "-p", root / "bin/kfarm", *root.glob("lib/kfarm/*")).stdout
    needs = re.findall(r"^ +0x\w+ 0x\w+ \d+ ([A-Z_]+)_([\d._]+)$", tables, re.MULTILINE)
    newest = {"GLIBC": [2, 34], "GLIBCXX": [3, 4, 29], "CXXABI": [1, 3, 13], "GNUTLS": [3, 7, 2], "CURL_OPENSSL": []}
    assert ("GLIBCXX", "3.4") in needs
    for name, version in needs:
        assert name not in newest or [int(part) for part in re.split("[._]", version)] <= newest[name], name + version


def test_the_nightlys_config_works_where_its_unit_wants_it(kfarm):
    make(kfarm, "install", f"PREFIX={kfarm.folder}/opt")
    kfarm.write("etc/nightly.yaml", (kfarm.folder / "opt/share/kfarm/configs/systemd/nightly.yaml").read_text())
    assert kfarm.json("nightly", "etc/nightly.yaml", "--on", "none", "--backend", "vendor")["verdict"] == "clean"


def test_a_library_that_is_too_old_is_named(kfarm):
    source = 'const char *MHD_get_version(void) { return "0.9.9"; }'
    shell("cc", "-shared", "-fPIC", "-xc", "-", "-o", kfarm.folder / "old.so", input=source)
    kfarm.program = PLAIN_PROGRAM
    said = kfarm("doctor", env={"LD_PRELOAD": str(kfarm.folder / "old.so")}, status=3).stderr
    assert "libmicrohttpd is version 0.9.9, and kfarm needs 0.9.72 or later" in said


def test_make_dist(kfarm):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    name = kfarm("--version").stdout.strip().replace(" ", "-")
    with tarfile.open(make(kfarm, "dist") / f"{name}.tar.gz") as archive:
        assert {f"{name}/Makefile", f"{name}/cli/main.c", f"{name}/results/dashboard/web/app.js"} <= set(
            archive.getnames()
        )
