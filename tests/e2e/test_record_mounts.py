"""Processes with mounts of their own, as systemd's sandboxes give them."""
from support.live import finish, need_namespaces, proceed, recording, running, samples_in


def test_a_debug_file_is_found_in_a_private_mount_under_the_same_root(cairn, folder, compiled):
    need_namespaces()
    (folder / "opt").mkdir()
    program = compiled("recording/named.c", "-DNAME=original")
    script = (f"mount -t tmpfs none opt && cd opt && "
              f"objcopy --only-keep-debug {program} d && "
              f"objcopy -S --add-gnu-debuglink=d {program}"
              f" program && exec ./program 100 wait linger")
    with running("unshare", "--mount", "sh", "-c", script, cwd=folder) as process:
        with recording(cairn, "-p", process.pid) as recorder:
            proceed(process)
            assert process.stdout.readline() == "ready\n"
            recorder.terminate()
            finish(recorder)
    assert samples_in(cairn.stacks(), "main", "original") > 20
