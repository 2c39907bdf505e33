"""Processes with mounts or a root of their own, as sandboxes give them."""
import pytest

from support.live import finish, need_namespaces, proceed, recording, running, samples_in
from support.machine import need_program


@pytest.mark.parametrize("private_mount, chroot", [(True, False), (True, True), (False, True)])
def test_a_debug_file_is_found_beside_its_program(cairn, folder, compiled, private_mount, chroot):
    need_namespaces()
    (folder / "opt").mkdir()
    program = compiled("recording/named.c", "-DNAME=original", "-static")
    script = (f"{'mount -t tmpfs none opt' if private_mount else 'true'} && cd opt && "
              f"objcopy --only-keep-debug {program} d && "
              f"objcopy -S --add-gnu-debuglink=d {program} program && "
              f"exec {need_program('chroot') + ' .' if chroot else ''} ./program 100 wait linger")
    with running("unshare", "--mount", "sh", "-c", script, cwd=folder) as process:
        with recording(cairn, "-p", process.pid) as recorder:
            proceed(process)
            assert process.stdout.readline() == "ready\n"
            recorder.terminate()
            finish(recorder)
    assert samples_in(cairn.stacks(), "main", "original") > 20
