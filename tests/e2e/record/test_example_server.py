"""The server that the demo records."""
import subprocess

from support.live import ended_afterwards, wait_until


def test_its_clients_leave_when_it_is_killed(example_server):
    server = subprocess.Popen([example_server, "600"], stdout=subprocess.PIPE)
    with ended_afterwards(server):
        search = ["pgrep", "-P", str(server.pid)]
        wait_until(lambda: subprocess.run(search, capture_output=True).stdout)
        server.kill()
        assert server.communicate(timeout=30)[0] == b""  # the clients hold the pipe too
