"""TLS, credentials and the tenant."""
import base64
import json
import subprocess

import pytest

from rigs.pyroscope import Pyroscope
from rigs.stand_in import Refusal
from support.live import ended_afterwards, wait_until
from support.pushing import answering, certify, push, push_refusal, pushing, queued, stop

SECRET, TENANT = "Zq7Xw9Kp3Vb8", "Jt5Rn2Ym6"
LOGIN = {"CAIRN_PUSH_USER": "84213", "CAIRN_PUSH_PASSWORD": SECRET, "CAIRN_PUSH_TENANT": TENANT}
BASIC = base64.b64encode(f"84213:{SECRET}".encode()).decode()


def test_credentials_reach_the_server_and_nothing_else(cairn, folder, server, shares):
    server.gate = answering(401, lambda request: json.dumps(request.headers))
    script = f"env; cat /proc/$PPID/environ; {shares} 100"
    result = push(cairn, server.url, "--", "sh", "-c", script, env=LOGIN)
    headers = server.requests[0].headers
    assert (headers["Authorization"], headers["X-Scope-OrgID"]) == (f"Basic {BASIC}", TENANT)
    assert result.stderr.count("check the credentials") == 1 and "PATH=" in result.stdout
    [request] = queued(cairn)
    assert request.stat().st_mode & 0o077 == 0
    seen = [result.stdout, result.stderr, request.read_text(), cairn.run("info", "out").stdout]
    assert not any(secret in text for secret in (SECRET, TENANT, BASIC) for text in seen)


def test_command_lines_are_not_sent(cairn, server, shares):
    push(cairn, server.url, "--", "sh", "-c", f"{shares} 100", SECRET)
    assert SECRET in cairn.run("info", "out").stdout
    assert b"half" in server.profiles[0].plain and SECRET.encode() not in server.profiles[0].plain


def test_credentials_on_a_recorded_command_line_are_not_stored(cairn, shares):
    command = [shares, "600000", "1", f"CAIRN_PUSH_TOKEN=a {SECRET}", "next"]
    with ended_afterwards(subprocess.Popen(command)) as process:
        cairn.record("-d", 0.3, "-p", process.pid)
    info = cairn.run("info", "--json").stdout
    assert f"CAIRN_PUSH_TOKEN={'*' * 14} next" in info and SECRET not in info


def test_credentials_among_the_commands_arguments_are_not_stored(cairn):
    cairn.record("env", f"CAIRN_PUSH_TOKEN=a {SECRET}", "true")
    info = cairn.run("info", "--json").stdout
    assert f"env CAIRN_PUSH_TOKEN={'*' * 14} true" in info and SECRET not in info


@pytest.mark.parametrize("echo", [SECRET, SECRET[2:9], "\\".join(SECRET), BASIC, TENANT,
                                  SECRET.encode().hex()])
def test_a_reply_that_echoes_a_secret_is_not_shown(cairn, server, shares, echo):
    server.gate = answering(400, f'{{"message":"marker {echo}"}}')
    messages = push(cairn, server.url, "--", shares, 50, env=LOGIN).stderr
    assert "HTTP 400" in messages and "marker" not in messages


@pytest.mark.parametrize("through", ["option", "systemd"])
def test_a_file_of_credentials_is_read_again_when_access_is_denied(
        cairn, folder, server, busy, through):
    def gate(request):
        if request.headers["Authorization"] != f"Bearer {SECRET}":
            path.write_text(f"# rotated\r\n\r\nexport CAIRN_PUSH_TOKEN = '{SECRET}'\r\n")
            raise Refusal(401)

    path, server.gate = folder / "cairn-push", gate
    path.write_text("CAIRN_PUSH_TOKEN=stale")
    arguments = ["--push-credentials", path] if through == "option" else []
    env = {"CREDENTIALS_DIRECTORY": str(folder)} if through == "systemd" else {}
    with pushing(cairn, server.url, busy, *arguments, env=env) as recorder:
        wait_until(lambda: server.profiles)
        assert "dropped" not in stop(recorder)
    assert server.requests[0].headers["Authorization"] == "Bearer stale"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_of_credentials_may_have_a_byte_order_mark(cairn, folder, server, shares, encoding):
    (folder / "file").write_text(f"CAIRN_PUSH_TOKEN={SECRET}\r\n", encoding=encoding)
    push(cairn, server.url, "--push-credentials", "file", "--", shares, 100)
    assert server.requests[0].headers["Authorization"] == f"Bearer {SECRET}"


@pytest.mark.parametrize("env, cause", [
    ({"CAIRN_PUSH_TOKEN": f"{SECRET}\r\nX-Other: 1"}, "line break"),
    ({"CAIRN_PUSH_TENANT": f"{SECRET}\n"}, "line break"),
    ({"CAIRN_PUSH_PASSWORD": SECRET}, "set both"),
    ({**LOGIN, "CAIRN_PUSH_TOKEN": SECRET}, "one way"),
    ({**LOGIN, "CAIRN_PUSH_USER": f"me:{SECRET}"}, "colon"),
])
def test_faulty_credentials_are_refused_without_being_shown(cairn, server, env, cause):
    line = push_refusal(cairn, server.url, status=125, env=env)
    assert cause in line and SECRET not in line


@pytest.mark.parametrize("text", [SECRET, f"{SECRET}=", f"TOKEN={SECRET}"])
def test_a_faulty_line_is_named_by_its_number(cairn, folder, server, text):
    (folder / "file").write_text(f"#\n{text}\n")
    line = push_refusal(cairn, server.url, "--push-credentials", "file", status=125)
    assert "file:2: not NAME=VALUE" in line and SECRET not in line


@pytest.mark.parametrize("form", [
    "http://me:{secret}@{host}", "http://{host}/?token={secret}", "ftp://{host}/{secret}",
    "{host}/{secret}", "http:///{secret}", "http://{host}/{secret}\r\n",
    "http://{host}:{secret}",
])
def test_a_url_with_a_secret_or_a_fault_is_refused_without_being_shown(cairn, server, form):
    url = form.format(secret=SECRET, host=server.url.removeprefix("http://"))
    assert SECRET not in push_refusal(cairn, url, status=2)


def test_a_redirect_is_not_followed(cairn, folder, server, shares):
    with Pyroscope(folder) as other:
        server.gate = answering(307, headers={"Location": other.url})
        messages = push(cairn, f"{server.url}/{SECRET}", "--", shares, 100, env=LOGIN).stderr
    assert "it redirects" in messages and SECRET not in messages
    assert server.requests and not other.requests and queued(cairn)


@pytest.mark.parametrize("name, trusted, arrives", [
    ("IP:127.0.0.1", True, True), ("IP:127.0.0.1", False, False),
    ("DNS:other.invalid", True, False),
])
def test_tls_needs_a_trusted_certificate_for_that_host(
        cairn, folder, shares, name, trusted, arrives):
    with Pyroscope(folder, certify(folder, name)) as server:
        options = ["--push-ca", "ca.pem"] if trusted else []
        messages = push(cairn, server.url, *options, "--", shares, 100, env=LOGIN).stderr
    assert bool(server.requests) == bool(server.profiles) == arrives
    assert ("cannot be verified" in messages) == bool(queued(cairn)) == (not arrives)


@pytest.mark.parametrize("option", ["--push-ca", "--push-credentials"])
def test_a_missing_file_shows_at_the_start(cairn, server, option):
    assert "absent: No such file" in push_refusal(cairn, server.url, option, "absent", status=125)
