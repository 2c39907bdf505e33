"""A guest whose process 1 is this machine's systemd. The steps run in a service, as root."""
from pathlib import Path

import pytest

from support.guest import Guest
from support.machine import need_program

SYSTEMD = Path("/lib/systemd/systemd")

# A service's mount namespace cannot be made from the kernel's first root, which has no parent.
START = f"""
mkdir /new && mount --rbind / /new && cd /new && mount --move . /
exec chroot . {SYSTEMD} --unit=steps.service --show-status=no --log-target=console --log-level=err
"""

STEPS_SERVICE = """
[Service]
Environment=PATH=/usr/bin:/bin HOME=/tmp
ExecStart=/bin/sh /run-steps
StandardOutput=tty
"""


class SystemdGuest(Guest):
    def __init__(self, folder):
        if not SYSTEMD.exists():
            pytest.skip("systemd is not installed")
        super().__init__("amd64", folder)
        self.mirror(SYSTEMD)
        self.install(need_program("systemctl"))
        for name in ("run", "var/tmp", "var/lib", "var/cache"):
            (self.root / name).mkdir(parents=True)
        self.write("start", START)
        self.write("etc/os-release", "ID=debian\n")
        self.write("etc/machine-id", "1" * 32 + "\n")
        self.add_unit("sysinit.target", "[Unit]\n")
        self.add_unit("steps.service", STEPS_SERVICE)

    def add_unit(self, name, text):
        self.write(f"lib/systemd/system/{name}", text)
