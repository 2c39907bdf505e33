"""What is pushed passes the filter of exports."""
import pytest

from support.leaks import holds
from support.pushing import push, push_profile

PASSWORD = "swordfish"


@pytest.fixture(params=["pyroscope", "otlp"])
def server(request, server, receiver):
    return receiver if request.param == "otlp" else server


def was_sent(server, secret):
    assert server.profiles
    return any(holds(request.body, secret) for request in server.requests)


@pytest.mark.parametrize("options", [[], ["--include", "arguments"]], ids=["plain", "asked"])
def test_arguments_are_sent_only_when_asked_for(cairn, server, shares, options):
    script = f"exec -a 'app {PASSWORD}' {shares} 200"
    push(cairn, server.url + server.route, *options, "--", "bash", "-c", script)
    assert was_sent(server, PASSWORD) == bool(options)


@pytest.mark.parametrize("address, is_sent", [(0xffffffff9a3c5e71, False), (0x7f12a45b6c79, True)])
def test_no_kernel_address_is_sent(folder, server, address, is_sent):
    script = f"app 7 1.0: 1 cpu-clock:\n\t{address:x}\n\t10 main (/app)\n\n"
    push_profile(folder, server.url + server.route, script.encode())
    assert was_sent(server, address) == is_sent
