"""Records real servers under their own load generators."""
import re
import shutil
import signal
import subprocess

from support.live import wait_until
from support.machine import IS_ROOT, NOBODY, need_conda_program, need_recording


def record_server(cairn, server, is_ready, loads):
    """Cairn passes the signal on to the server, which then shuts down."""
    need_recording()
    recorder = cairn.start("record", *server, stdout=subprocess.DEVNULL)
    try:
        wait_until(lambda: subprocess.run(is_ready, capture_output=True).returncode == 0)
        for load in loads:
            subprocess.run(load, check=True, capture_output=True)
    finally:
        recorder.send_signal(signal.SIGTERM)
        recorder.wait()


def open_copy(prefix, *programs):
    """PostgreSQL's programs with what they load, for a user to whom the checkout may be closed."""
    source = programs[0].resolve().parents[1]
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=True).stdout
    names = {"plpgsql.so", "dict_snowball.so", *re.findall(r"(\S+) => .*/bin/\.\./lib/", listing)}
    for part, files in ("bin", programs), ("lib", [source / "lib" / name for name in names]):
        (prefix / part).mkdir(parents=True)
        for file in files:
            shutil.copy(file, prefix / part)
    shutil.copytree(source / "share", prefix / "share",
                    ignore=shutil.ignore_patterns("doc", "man", "locale", "terminfo"))
    return [prefix / "bin" / program.name for program in programs]


def record_postgresql(cairn, folder, options, load):
    """`load` is pgbench's options, on tables with one branch."""
    initdb, server, is_ready, pgbench = map(need_conda_program,
                                            ("initdb", "postgres", "pg_isready", "pgbench"))
    identity = {"user": NOBODY, "group": NOBODY} if IS_ROOT else {}  # it refuses to run as root
    if IS_ROOT:
        initdb, server = open_copy(folder / "conda", initdb, server)
    subprocess.run([initdb, "-N", "-D", "data", "-U", "test"], cwd=folder, check=True,
                   capture_output=True, **identity)
    address = ["-h", folder, "-U", "test"]
    record_server(
        cairn, [*options, *(["--user", NOBODY] if IS_ROOT else []), "--", server, "-D", "data",
                "-k", folder, "-c", "listen_addresses=", "-c", "fsync=off"],
        [is_ready, *address, "-d", "postgres"],
        [[pgbench, *address, "-i", "postgres"], [pgbench, *address, *load, "postgres"]])
