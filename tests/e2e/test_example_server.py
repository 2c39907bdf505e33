"""The server that the demo records."""
import subprocess

from support.live import ended_afterwards, wait_until
from support.machine import ROOT


def test_its_clients_leave_when_it_is_killed(compiled):
    program = compiled(*sorted(ROOT.glob("examples/server/*.c")))
    with ended_afterwards(subprocess.Popen([program, "600"], stdout=subprocess.PIPE)) as server:
        search = ["pgrep", "-P", str(server.pid)]
        wait_until(lambda: subprocess.run(search, capture_output=True).stdout)
        server.kill()
        assert server.communicate(timeout=30)[0] == b""  # the clients hold the pipe too
