"""Commands that read, under caps on address space, descriptors and disk, or with no one to read."""
import gzip
import os
import resource
import signal
import subprocess

import pytest

from support.faults.alloc_faults import EVERY
from support.faults.reading_jobs import JOBS, NAMING, Job
from support.machine import need_root
from support.marks import slow_but_for
from support.program import capped
from support.writers.perf_data import PerfData

LOADER_FAILED = 127
KIB, MIB = 2**10, 2**20
TO_FILES = [name for name, call in JOBS.items() if " -o " in call]
TO_STANDARD_OUTPUT = [name for name in JOBS if name not in TO_FILES]
# Others may need no more memory than the loader had.
HUNGRY = ["annotate", "read_perf_zstd", *NAMING]


@pytest.fixture
def job(cairn, reading_inputs, name):
    job = Job(cairn, reading_inputs, JOBS[name])
    assert job.run().returncode == 0
    return job


def raise_cap_until_whole(job, kind, caps, cause, **options):
    """Gives the number of caps under which the program started, and was hindered."""
    hindered = 0
    for cap in caps:
        result = job.run(**capped(kind, cap), **options)
        if result.returncode == LOADER_FAILED:
            continue
        assert job.is_same_or_blames(result, cause), (cap, result.returncode, result.stderr)
        if result.stderr == job.whole.stderr:
            return hindered
        hindered += 1
    pytest.fail("no cap was high enough")


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", JOBS)
def test_too_few_descriptors_are_named(job):
    raise_cap_until_whole(job, resource.RLIMIT_NOFILE, range(3, 40), b"raise `ulimit -n`")


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", slow_but_for({"debug_link"}, JOBS if EVERY else HUNGRY))
def test_a_full_address_space_is_named(job, name):
    caps = range(6 * MIB, 256 * MIB, 20 * KIB if EVERY else 100 * KIB)
    hindered = raise_cap_until_whole(job, resource.RLIMIT_AS, caps, b"(out of memory|ulimit -v)",
                                     env={**os.environ, "MALLOC_TOP_PAD_": "0"})
    assert hindered or name not in HUNGRY


@pytest.mark.parametrize("name", TO_FILES)
def test_a_cap_on_file_size_spares_the_earlier_file(job):
    result = job.run(**capped(resource.RLIMIT_FSIZE, len(job.whole.product) - 8))
    assert result.returncode == 1 and b"raise `ulimit -f`" in result.stderr
    assert result.product == job.EARLIER


@pytest.mark.parametrize("name", TO_STANDARD_OUTPUT)
def test_standard_output_on_a_full_disk_is_a_failure(job):
    with open("/dev/full", "w") as full:
        result = job.run(stdout=full)
    assert result.returncode == 1 and job.is_same_or_blames(result, b"No space left.*; free")


@pytest.mark.parametrize("name", JOBS)
def test_a_closed_pipe_ends_a_command_quietly(job):
    if job.output:
        job.arguments[job.arguments.index("-o") + 1] = "/dev/stdout"
    if job.arguments[:2] == ["export", "-o"]:
        job.arguments += ["-f", "folded"]
    reader, writer = os.pipe()
    os.close(reader)
    for is_ignored, status in (False, -signal.SIGPIPE), (True, 1):
        result = job.run(stdout=writer, restore_signals=not is_ignored)
        assert result.returncode == status and result.stderr in job.whole.stderr
    os.close(writer)


def on_small_disk(cairn, script, *arguments, **options):
    """Runs a script, with "$@" for the call, where the folder "disk" holds one page."""
    need_root()
    (cairn.folder / "disk").mkdir(exist_ok=True)
    mount = "mount -t tmpfs -o size=1 none disk && echo mounted"
    command = ["unshare", "-m", "sh", "-c", f"{mount} && {script}", "-", cairn.path, *arguments]
    result = subprocess.run(command, cwd=cairn.folder, capture_output=True, **options)
    if not result.stdout.startswith(b"mounted\n"):
        pytest.skip("cannot mount a file system here")
    return result.stdout.decode().splitlines()[1:], result.stderr.decode()


@pytest.mark.parametrize("name", TO_FILES)
def test_a_full_disk_spares_the_earlier_file(job):
    output = job.output.name
    arguments = [f"disk/{word}" if word == output else word for word in job.arguments]
    script = f'echo earlier >disk/{output}; "$@" >/dev/null; echo $?; ls -A disk; cat disk/*'
    lines, messages = on_small_disk(job.cairn, script, *arguments)
    assert lines == ["1", output, "earlier"]
    assert f"cannot write disk/{output}: No space left on device; free" in messages


def test_a_full_temporary_folder_is_named(cairn):
    perf = PerfData()
    data = perf.file([perf.sample(1, 7, chain=[0x1000] * 4000)] * 600)  # more than memory keeps
    lines, messages = on_small_disk(cairn, 'TMPDIR=disk "$@"; echo $?; ls -A disk', "info", "-",
                                    input=gzip.compress(data, 1))
    assert lines == ["1"]
    assert "in disk (TMPDIR names another folder): No space left" in messages
