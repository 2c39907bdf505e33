"""Helpers for tests of `cairn record --push`."""
import ssl
import subprocess
from contextlib import contextmanager

from rigs.pyroscope import environment
from rigs.stand_in import Refusal
from support.live import ended_afterwards, finish
from support.machine import BUILD, need_program, need_recording


def push(cairn, url, *arguments, env=None, **options):
    """Records into the folder `out`, and gives the result."""
    arguments = ("-o", "out", "--push", url, *arguments)
    return cairn.record(*arguments, env=environment(**env or {}), **options)


def push_refusal(cairn, url, *arguments, status, env=None):
    """The one line of a call whose command must not have run."""
    arguments = ("record", "-o", "out", "--push", url, *arguments, "--", "touch", "ran")
    line = cairn.refusal(*arguments, status=status, env=environment(**env or {}))
    assert not (cairn.folder / "ran").exists()
    return line


def push_profile(folder, url, profile, *labels):
    """Pushes the bytes of any profile as one interval, and gives the result."""
    (folder / "input").write_bytes(profile)
    command = [BUILD / "tests/tools/push_profile", url, folder, folder / "input", *labels]
    return subprocess.run(command, env=environment(), text=True, capture_output=True)


@contextmanager
def pushing(cairn, url, pid, *arguments, env=None, stdin=None):
    """A recorder that pushes five intervals a second, and writes its messages to a pipe. Without
    a PID, the arguments name the target."""
    need_recording(cairn.privileged)
    target = ("-p", pid) if pid else ()
    arguments = ("record", *target, "--every", 0.2, "-o", "out", "--push", url, *arguments)
    options = {"env": environment(**env or {}), "stderr": subprocess.PIPE, "text": True}
    with ended_afterwards(cairn.start(*arguments, stdin=stdin, **options)) as recorder:
        yield recorder


def stop(recorder):
    recorder.terminate()
    return finish(recorder)


def queued(cairn):
    return sorted(cairn.folder.glob("out/.push-*/*.push"))


def stored_samples(cairn):
    return cairn.json("info", "out")["samples"]


def answering(status, text="", headers=None, times=None):
    """A gate that turns away every request, or the first few."""
    seen = []

    def gate(request):
        seen.append(request)
        if times is None or len(seen) <= times:
            raise Refusal(status, text(request) if callable(text) else text, headers)

    return gate


def certify(folder, name):
    """A server's TLS context, whose certificate for that name is ca.pem in the folder."""
    subprocess.run([need_program("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes",
                    "-subj", "/CN=test", "-addext", f"subjectAltName={name}", "-keyout", "key.pem",
                    "-out", "ca.pem"], cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "ca.pem", folder / "key.pem")
    return tls
