"""What is pushed passes the filter of exports."""
import subprocess

import pytest

from rigs.pyroscope import environment
from support.leaks import holds
from support.machine import BUILD
from support.pushing import push

PASSWORD = "swordfish"


def was_sent(server, secret):
    assert server.profiles
    return any(holds(request.body, secret) for request in server.requests)


@pytest.mark.parametrize("options", [[], ["--include", "arguments"]], ids=["plain", "asked"])
def test_arguments_are_sent_only_when_asked_for(cairn, server, shares, options):
    push(cairn, server.url, *options, "--", "bash", "-c", f"exec -a 'app {PASSWORD}' {shares} 200")
    assert was_sent(server, PASSWORD) == bool(options)


@pytest.mark.parametrize("address, is_sent", [(0xffffffff9a3c5e71, False), (0x7f12a45b6c79, True)])
def test_no_kernel_address_is_sent(folder, server, address, is_sent):
    (folder / "input").write_text(f"app 7 1.0: 1 cpu-clock:\n\t{address:x}\n\t10 main (/app)\n\n")
    subprocess.run([BUILD / "tests/tools/push_profile", server.url, folder, folder / "input"],
                   check=True, env=environment())
    assert was_sent(server, address) == is_sent
