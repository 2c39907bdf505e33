"""OpenTelemetry's standard variables."""
import json
import ssl

import pytest

from rigs.otlp import ROUTE, OtlpStandIn, status
from rigs.pyroscope import environment
from support.leaks import holds
from support.pushing import answering, certify, push, push_refusal, queued

SECRET = "Zq7Xw9Kp3Vb8"


def otel(**settings):
    return {f"OTEL_EXPORTER_OTLP_{name}": str(value) for name, value in settings.items()}


def test_without_a_push_by_otlp_they_count_for_nothing(cairn, server, receiver, shares):
    env = otel(ENDPOINT=receiver.url, HEADERS=f"key={SECRET}", TIMEOUT="soon")
    env["OTEL_SERVICE_NAME"] = "other"
    cairn.record("--every", 0.1, "-o", "kept", "--", shares, 30, env=environment(**env))
    cairn.run("export", "-o", "kept.otlp", "kept", env=environment(**env))
    push(cairn, server.url, "--", shares, 30, env=env)
    assert not receiver.requests and "key" not in server.requests[0].headers
    assert server.profiles[0].labels["service_name"] == "shares"


def test_those_of_profiles_go_before_the_general_ones(cairn, receiver, shares):
    receiver.route = "/own"
    env = otel(ENDPOINT=receiver.url, PROFILES_ENDPOINT=f"{receiver.url}/own",
               HEADERS="general=1", PROFILES_HEADERS=" a = b%2C%20c , key=YQ==,",
               PROTOCOL="grpc", PROFILES_PROTOCOL="http/protobuf",
               COMPRESSION="none", PROFILES_COMPRESSION="")
    push(cairn, "otlp", "--", shares, 30, env=env)
    headers = receiver.requests[0].headers
    assert receiver.profiles and (headers["a"], headers["key"]) == ("b, c", "YQ==")
    assert not {"general", "Content-Encoding"} & set(headers)


def test_labels_go_before_the_variables_and_those_before_the_defaults(cairn, receiver, shares):
    env = otel(ENDPOINT=receiver.url) | {
        "OTEL_SERVICE_NAME": "cart",
        "OTEL_RESOURCE_ATTRIBUTES": "service.name=no,host.name=h,k8s.pod.name=a%20b,zone=no"}
    push(cairn, "otlp", "--label", "zone=north", "--label", "process=", "--", shares, 30, env=env)
    resource = receiver.profiles[0]["resource"]
    assert resource.items() >= {
        "service.name": "cart", "host.name": "h", "k8s.pod.name": "a b", "zone": "north"}.items()
    assert "process.executable.name" not in resource
    assert receiver.requests[0].headers["Content-Encoding"] == "gzip"


def test_headers_reach_the_server_and_the_command_and_nothing_else(cairn, folder, receiver, shares):
    receiver.gate = answering(503, lambda request: status(json.dumps(request.headers)),
                              {"Retry-After": 500})
    env = otel(HEADERS=f"Authorization=Bearer%20{SECRET}")
    result = push(cairn, receiver.url + ROUTE, "--include", "arguments", "--", "env",
                  f"OTEL_EXPORTER_OTLP_TRACES_HEADERS=key={SECRET}", "sh", "-c",
                  f"printenv OTEL_EXPORTER_OTLP_HEADERS; {shares} 30", env=env)
    assert receiver.requests[0].headers["Authorization"] == f"Bearer {SECRET}"
    assert SECRET in result.stdout and SECRET not in result.stderr and "HTTP 503" in result.stderr
    stored = [path for path in folder.glob("out/**/*") if path.is_file()]
    assert {path.suffix for path in stored} >= {".cairn", ".push"}
    assert not any(holds(path.read_bytes(), SECRET) for path in stored)


def test_headers_may_stand_in_the_file_of_credentials(cairn, folder, receiver, shares):
    (folder / "file").write_text(f'OTEL_EXPORTER_OTLP_HEADERS="api-key={SECRET}"\n')
    push(cairn, receiver.url + ROUTE, "--push-credentials", "file", "--", shares, 30)
    assert receiver.requests[0].headers["api-key"] == SECRET


@pytest.mark.parametrize("env, cause, exit_status", [
    (otel(HEADERS=SECRET), "HEADERS: entry 1 is not KEY=VALUE", 125),
    (otel(HEADERS=f"a=b,key={SECRET}%"), "HEADERS: entry 2 is not KEY=VALUE", 125),
    (otel(HEADERS=f"key={SECRET}%0D%0AOther:1"), "line break", 125),
    (otel(HEADERS=f'"key={SECRET}"'), "no header's name", 125),
    (otel(HEADERS=f"authorization={SECRET}") | {"CAIRN_PUSH_TOKEN": "t"}, "one way", 125),
    (otel(PROFILES_ENDPOINT=f"ftp://{SECRET}"), "PROFILES_ENDPOINT: not a server's URL", 2),
    (otel(PROTOCOL="grpc"), "OTLP_PROTOCOL names a protocol that Cairn lacks", 2),
    (otel(TIMEOUT="10s"), "OTLP_TIMEOUT is not a number of milliseconds", 2),
    (otel(COMPRESSION="zstd"), "neither gzip nor none", 2),
    (otel(CLIENT_KEY="absent"), "absent: No such file", 125),
    ({"OTEL_RESOURCE_ATTRIBUTES": "a b=c"}, "ATTRIBUTES: 'a b' is not a label's name", 2),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_faulty_one_is_named_and_its_secret_is_not(cairn, receiver, env, cause, exit_status):
    env = otel(ENDPOINT=receiver.url) | env
    line = push_refusal(cairn, "otlp", status=exit_status, env=env)
    assert cause in line and SECRET not in line


def test_a_request_is_given_up_at_the_timeout(cairn, receiver, shares):
    with receiver.lock:  # holds the answer back
        messages = push(cairn, receiver.url + ROUTE, "--", shares, 30, env=otel(TIMEOUT=50)).stderr
    assert "Timeout was reached" in messages and len(queued(cairn)) == 1


@pytest.mark.extended
@pytest.mark.parametrize("shows_certificate", [True, False])
def test_both_sides_can_have_certificates(cairn, folder, shares, shows_certificate):
    tls = certify(folder, "IP:127.0.0.1")
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_verify_locations(folder / "ca.pem")
    env = otel(CLIENT_CERTIFICATE="ca.pem", CLIENT_KEY="key.pem") if shows_certificate else {}
    with OtlpStandIn(tls) as receiver:
        push(cairn, receiver.url + ROUTE, "--", shares, 30, env=env | otel(CERTIFICATE="ca.pem"))
    assert bool(receiver.profiles) == (not queued(cairn)) == shows_certificate
