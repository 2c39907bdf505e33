"""Debug files from Debian's debuginfod, on loopback."""
import os
import socket
import subprocess
import threading
import time
import urllib.request

import pytest

from support.binaries import addresses_in, build_id, named, named_by_llvm, tool
from support.live import ended_afterwards, reserved_port
from support.machine import need_program
from support.program import share
from support.screen import on_terminal


def url_of(server):
    return f"http://127.0.0.1:{server.getsockname()[1]}"


def asking(url, folder, **more):
    """An environment that uses no proxy, and has a cache of its own."""
    return {**os.environ, "no_proxy": "*", "DEBUGINFOD_URLS": url,
            "DEBUGINFOD_CACHE_PATH": str(folder / "cache"), **more}


@pytest.fixture(scope="module")
def whole(compiled):
    return compiled("names/inlining.c")


def wait_until_served(url, process):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while process.poll() is None:
        try:
            return direct.open(url, timeout=30).close()
        except OSError:
            time.sleep(0.05)
    pytest.fail("debuginfod has exited")


@pytest.fixture(scope="module")
def url(compiled, whole, module_folder):
    shim = compiled("names/loopback_only.c", "-shared", "-fPIC")
    command = [need_program("debuginfod"), "-F", "-d", ":memory:", whole.parent]
    options = {"env": {"LD_PRELOAD": shim, "HOME": module_folder}, "stderr": subprocess.DEVNULL}
    with reserved_port() as port, \
            ended_afterwards(subprocess.Popen([*command, "-p", str(port)], **options)) as process:
        url = f"http://127.0.0.1:{port}"
        wait_until_served(f"{url}/buildid/{build_id(whole)}/debuginfo", process)
        yield url


@pytest.fixture
def app(whole, folder):
    tool("strip", whole, "-o", folder / "app")
    return folder / "app"


def test_a_stripped_binary_is_named_by_the_server(cairn, folder, url, whole, app):
    every = addresses_in(whole, "mid")
    assert named(cairn, app, every, env=asking(url, folder)) == (named_by_llvm(whole, every), [])


def test_what_the_server_lacks_is_no_warning(cairn, compiled, folder, url):
    other = compiled("names/inlining.c", "-g0", "-O1")
    frames, messages = named(cairn, other, addresses_in(other, "mid")[:1], env=asking(url, folder))
    assert (frames, messages) == ([[("mid", "", 0)]], [])


def test_a_recording_asks_at_its_end(cairn, folder, url, app):
    cairn.record("--", app, 100, env=asking(url, folder))
    assert share(cairn.stacks(), "twist_[i]") > 0.5


def test_a_profile_whose_binary_is_gone_is_named_again(cairn, folder, url, app):
    cairn.record("--", app, 100)
    app.unlink()
    cairn.run("export", "-o", "new.cairn", env=asking(url, folder))
    assert share(cairn.stacks("new.cairn"), "twist_[i]") > 0.5


@pytest.mark.slow
def test_a_silent_server_shows_progress_and_is_given_up(cairn, folder, whole, app):
    """No limit is set, because libdebuginfod would obey it too. Its own default is 90 s."""
    address = hex(addresses_in(whole, "mid")[0])
    with socket.create_server(("127.0.0.1", 0)) as silent:
        environment, start = asking(url_of(silent), folder), time.monotonic()
        with on_terminal(cairn, "symbols", "--at", app, address, env=environment) as terminal:
            terminal.finish()
    assert 10 <= time.monotonic() - start < 80
    shown = terminal.printed
    assert f"app+{address}" in shown
    assert "downloading the debug file of app" in shown and shown.count("time limit") == 1


@pytest.mark.unsanitized
def test_a_library_that_never_calls_back_is_given_up(cairn, compiled, folder, whole, app):
    library = compiled("names/mute_debuginfod.c", "-shared", "-fPIC")
    (folder / "libdebuginfod.so.1").symlink_to(library)
    environment = asking(f"file://{folder}", folder, DEBUGINFOD_TIMEOUT="0.1",
                         LD_LIBRARY_PATH=str(folder))
    _, (message,) = named(cairn, app, addresses_in(whole, "mid")[:1], env=environment)
    assert "passed the time limit for app" in message


def trickle(server, content):
    """Takes 12 s over it, and does not tell its size."""
    with server.accept()[0] as connection:
        connection.recv(65536)
        connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
        for index in range(12):
            connection.sendall(content[index:index + 1])
            time.sleep(1)
        connection.sendall(content[12:])


@pytest.mark.extended
def test_a_slow_server_is_not_silent(cairn, folder, whole, app):
    first = addresses_in(whole, "mid")[:1]
    with socket.create_server(("127.0.0.1", 0)) as slow:
        threading.Thread(target=trickle, args=(slow, whole.read_bytes()), daemon=True).start()
        found = named(cairn, app, first, env=asking(url_of(slow), folder))
    assert found == (named_by_llvm(whole, first), [])


def test_a_server_that_is_down_gets_one_warning_for_all_modules(cairn, folder, app):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = cairn.record("--", "sh", "-c", "./app 50", env=asking(url_of(closed), folder))
    assert result.stderr.count("debuginfod") == 1 and "check DEBUGINFOD_URLS" in result.stderr
