"""The demo on a stock Debian, where perf_event_paranoid is 3, with the real sudo."""
from pathlib import Path

import pytest

from support.guest import Guest
from support.machine import BUILD, NOBODY, ROOT, need_program
from support.program import share

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized, pytest.mark.timeout(600)]

# The guest has no compiler, so the server is built already.
DEMO = """
    mkdir demo; cp /usr/bin/server demo; ln -s /usr/bin/cairn .; chown -R nobody demo
    su USER -c 'CC=true /cairn/examples/demo . 1'
    stat -c %u demo/server.cairn >owner; cat /tmp/*.html >page.html; rm cairn /tmp/*.html
"""

STEPS = {
    "root": DEMO.replace("USER", "root"),
    "sudo": DEMO.replace("USER", "nobody"),
    "no_sudo": "rm /usr/bin/sudo" + DEMO.replace("USER", "nobody"),
}


def add_sudo(guest):
    guest.install(need_program("sudo"))
    guest.mirror("/usr/libexec/sudo/sudoers.so", *Path("/lib").glob("*/security/pam_permit.so"))
    (guest.root / "usr/bin/sudo").chmod(0o4755)
    guest.write("etc/sudoers", "nobody ALL=(ALL) NOPASSWD: ALL\n").chmod(0o440)
    guest.write("etc/pam.d/sudo", "".join(f"{kind} required pam_permit.so\n"
                                          for kind in ("auth", "account", "session")))


@pytest.fixture(scope="module")
def steps(module_folder, example_server):
    guest = Guest("amd64", module_folder)
    guest.install(BUILD / "cairn", need_program("bash"), need_program("env"))
    guest.copy(example_server, "usr/bin/server")
    for script in ("examples/demo", "scripts/allowed-to-record"):
        guest.copy(ROOT / script, f"cairn/{script}")
    add_sudo(guest)
    return guest.run(STEPS, seconds=500)


@pytest.mark.parametrize("name, owner", [("root", 0), ("sudo", NOBODY)])
def test_it_records_and_shows_the_servers_handlers(steps, name, owner):
    step = steps[name].check()
    assert ("perf_event_paranoid is 3" in step.stderr) == (name == "sudo")
    assert int(step.read("owner")) == owner
    assert share(step.cairn.stacks("demo/server.cairn"), "_start") > 0.95
    assert "handle_search" in step.stdout.split(" roots ")[1]
    assert step.read("page.html").lower().startswith("<!doctype html>")


def test_without_sudo_it_says_what_root_can_do(steps):
    assert "As root, run: sysctl kernel.perf_event_paranoid=2" in steps["no_sudo"].check(1).stderr
