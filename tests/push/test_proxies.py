"""Pushing through a proxy, which is on loopback like the server."""
import base64
import select
import socket
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from rigs.pyroscope import ROUTE, Pyroscope
from support.pushing import certify, push, queued

PASSWORD = "Hs4Wd8Lc1"
NAME = "pyroscope.localhost"  # Cairn takes it for another machine


class Relay(BaseRequestHandler):
    """Passes everything to the proxy's one target, whatever a request names."""

    def handle(self):
        proxy, head = self.server, b""
        while not head.endswith(b"\r\n\r\n") and (byte := self.request.recv(1)):
            head += byte
        proxy.heads.append(head.decode())
        is_tunnel = head.startswith(b"CONNECT")
        if not proxy.target:
            self.request.sendall(b"HTTP/1.1 407 No\r\nConnection: close\r\n\r\n")
            self.request.shutdown(socket.SHUT_WR)
            while self.request.recv(65536):
                pass
            return
        with socket.create_connection(("127.0.0.1", proxy.target)) as target:
            if is_tunnel:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                target.sendall(b"POST " + head[head.index(ROUTE.encode()):])
            other = {target: self.request, self.request: target}
            while data := (end := select.select(other, [], [])[0][0]).recv(65536):
                other[end].sendall(data)


@pytest.fixture
def proxy():
    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.daemon_threads, proxy.heads, proxy.target = True, [], None
        url = f"http://me:{PASSWORD}@127.0.0.1:{proxy.server_address[1]}"
        proxy.env = {"http_proxy": url, "https_proxy": url, "CAIRN_PUSH_TOKEN": "Fg6Ty2"}
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        yield proxy
        proxy.shutdown()


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_is_used_and_sees_the_token_only_without_tls(cairn, folder, shares, proxy, scheme):
    is_plain = scheme == "http"
    with Pyroscope(folder, None if is_plain else certify(folder, f"DNS:{NAME}")) as server:
        proxy.target = server.port
        options = [] if is_plain else ["--push-ca", "ca.pem"]
        url = f"{scheme}://{NAME}:{server.port}"
        messages = push(cairn, url, *options, "--", shares, 100, env=proxy.env).stderr
    [head] = proxy.heads
    assert server.profiles and base64.b64encode(f"me:{PASSWORD}".encode()).decode() in head
    assert ("Fg6Ty2" in head) == ("unencrypted" in messages) == is_plain


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_refuses_is_named_as_the_cause(cairn, server, shares, proxy, scheme):
    url = f"{scheme}://{NAME}:{server.port}"
    messages = push(cairn, url, "--", shares, 100, env=proxy.env).stderr
    assert "the proxy does not pass them on (HTTP 407)" in messages and PASSWORD not in messages
    assert queued(cairn) and not server.requests


def test_this_machine_is_reached_without_the_proxy(cairn, server, shares, proxy):
    push(cairn, server.url, "--", shares, 100, env=proxy.env)
    assert server.profiles and not proxy.heads
