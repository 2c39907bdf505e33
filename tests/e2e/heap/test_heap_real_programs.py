"""Real programs do the same with and without --heap."""
import os
import shutil
import subprocess

import pytest

from support.heap import sites_of
from support.machine import ROOT, need_conda_program, need_program

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized]

BUILD = """
rm -f *.o; printf 'server: %s\\n\\t$(CC) $^ -o $@\\n' "$(ls *.c | sed 's/c$/o/' | xargs)" >Makefile
make -s -j4 CC=gcc CFLAGS=-O2; cksum server
"""
REDIS = """
rm -f dump.rdb
./redis-server --port 0 --unixsocket socket --enable-debug-command yes --save '' >log & server=$!
ask() { "$1/redis-cli" -s socket "${@:2}"; }
trap 'kill $server; wait' EXIT
until [ -S socket ]; do kill -0 $server; sleep 0.05; done
ask $1 debug populate 200000; ask $1 eval 'for i=1,9999 do redis.call("zadd","z",i,i*i) end' 0
ask $1 bgsave; while ask $1 info persistence | grep -q bgsave_in_progress:1; do sleep 0.05; done
ask $1 debug reload nosave; ask $1 debug digest; ask $1 info memory | grep mem_allocator
"""
POSTGRES = """
export PGDATA=$PWD/data PGHOST=$PWD PGDATABASE=postgres; rm -rf data
$1/initdb --no-sync --auth trust >/dev/null
$1/pg_ctl start -s -l log -o "-c listen_addresses='' -c fsync=off -k $PWD"
trap '$1/pg_ctl stop -s' EXIT
$1/pgbench --initialize --quiet 2>/dev/null; $1/pgbench -c 2 -t 200 --random-seed 1 >/dev/null
$1/psql -Atc "select sum(abalance), md5(string_agg(abalance::text, '' order by aid))
              from pgbench_accounts"
"""


def same_output(cairn, script, *arguments):
    command = ["bash", "-ec", script, "bash", *arguments]
    plain = subprocess.check_output(command, cwd=cairn.folder, text=True, **cairn.identity)
    recorded = cairn.record("--heap", *command)
    assert recorded.stdout == plain and "heap of" not in recorded.stderr
    heap = cairn.json("heap")
    assert heap["lost"] == 0 and 0 < heap["peak_space"] < heap["alloc_space"]
    return plain


def test_a_parallel_build(cairn):
    for source in ROOT.glob("examples/server/*.[ch]"):
        shutil.copy(source, cairn.folder)
    assert same_output(cairn, BUILD).endswith(" server\n")
    processes = cairn.json("info", "-e", "alloc_space")["processes"]
    assert {"make", "cc1", "as", "ld"} <= {process["name"] for process in processes}


def test_redis_with_jemalloc(cairn):
    """Debian's server is the same file as its checker, and starts no service."""
    checker = need_program("redis-check-rdb")
    (cairn.folder / "redis-server").symlink_to(checker)
    assert "jemalloc" in same_output(cairn, REDIS, os.path.dirname(checker))
    assert cairn.json("heap", "--process", "redis-server")["peak_space"] > 8 << 20


def test_postgresql(unprivileged):
    programs = need_conda_program("postgres").resolve().parent
    if subprocess.run(["test", "-x", programs / "postgres"], **unprivileged.identity).returncode:
        pytest.skip(f"{programs} is closed to other users")
    same_output(unprivileged, POSTGRES, programs)
    assert any(name.startswith("AllocSet") for name in sites_of(unprivileged.json("heap")))


def test_cpythons_own_tests_of_threads_and_processes(cairn):
    python = need_program("python3")
    if subprocess.run([python, "-c", "import test.test_threading"], capture_output=True).returncode:
        pytest.skip("Python's test suite is not installed")
    result = cairn.record("--heap", python, "-m", "test", "-j2", "test_threading",
                          "test_subprocess", env={**os.environ, "PYTHONMALLOC": "malloc"})
    assert "All 2 tests OK" in result.stdout
