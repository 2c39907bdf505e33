"""`cairn export -f otlp`. tests/push/test_collector.py checks this reader against the real one."""
import subprocess

import pytest

from rigs.otlp import read_profiles, samples_of, stacks_of, stacks_of_folded, total_of
from support.binaries import build_id
from support.leaks import holds
from support.live import ended_afterwards, proceed, running, wait_until
from support.machine import need_recording
from support.writers.pprof_files import SAMPLE, PprofFile, record
from support.writers.scripted import Sample, script_of

POD = "0f2c5d1e-7a4b-4c3d-9e8f-1a2b3c4d5e6f"
WEB, DB = "ab" * 32, "cd" * 32


@pytest.fixture
def export(cairn, folder):
    def run(profile, *options):
        (folder / "input").write_bytes(profile)
        cairn.run("export", *options, "-o", "out.otlp", "input")
        return read_profiles((folder / "out.otlp").read_bytes())

    return run


def test_a_recording_keeps_its_stacks_lines_and_build_ids(cairn, shares):
    cairn.record("--label", "service_name=cart", "--", shares, 100)
    first, again = (cairn.run("export", "-f", "otlp", text=False).stdout for _ in range(2))
    profiles, info = read_profiles(first), cairn.json("info")
    assert first == again and stacks_of(profiles) == stacks_of_folded(cairn.stacks())
    assert profiles[0]["type"] == "cpu/nanoseconds" and profiles[0]["time_ns"] > 10**18
    assert total_of(profiles, "cpu/nanoseconds") == info["events"][0]["weight"]
    assert profiles[0]["resource"].items() >= {
        "service.name": "cart", "host.name": info["facts"]["host"]}.items()
    frame = next(frame for sample in samples_of(profiles, "samples/count")
                 for frame in sample["frames"] if frame["name"] == "main")
    assert frame["file"].endswith("shares.c") and frame["line"] and frame["address"]
    assert frame["module"] == str(shares)
    assert frame["mapping"] == {"process.executable.build_id.gnu": build_id(shares)}


def test_no_host_is_named_for_the_processes_of_another(cairn, folder):
    for name, host in ("a", "north"), ("b", "north"), ("c", "south"):
        script = script_of([Sample(["main"], 9, 9, "db")])
        (folder / name).write_text(f"# ========\n# hostname : {host}\n# ========\n{script}")
    for inputs, expected in ("ab", "north"), ("abc", None), ("cab", None):
        profiles = read_profiles(cairn.run("export", "-f", "otlp", *inputs, text=False).stdout)
        assert {each["resource"].get("host.name") for each in profiles} == {expected}


def test_processes_are_resources_and_threads_are_attributes(export):
    script = script_of([Sample(["main", "k_read"], 8, 7, "web", 30), Sample(["main"], 9, 9, "db"),
                        Sample(["main", "k_read"], 8, 7, "web", 10)])
    web, _, db, _ = export(script.encode())
    assert web["resource"] == {
        "service.name": "web", "process.executable.name": "web", "process.pid": 7}
    [sample] = web["samples"]
    assert sample["values"] == [40] and db["resource"]["process.pid"] == 9
    assert sample["attributes"] == {"thread.name": "web", "thread.id": 8}
    assert [frame["attributes"]["profile.frame.type"] for frame in sample["frames"]] == [
        "kernel", "native"]
    assert web["period_type"] == "cpu/nanoseconds" and web["period"] > 0
    assert export(script.encode(), "--count")[0]["type"] == "samples/count"


def test_labels_keep_their_values_under_keys_that_occur_once(export):
    file = PprofFile(("misses", "count"))
    labels = [file.label(*pair) for pair in [("size", -5), ("tag", "a\udcff"), ("tag", "b")]]
    file.add(SAMPLE, record(file.location("main\x1b"), -7, labels))
    [sample] = samples_of(export(bytes(file), "--include", "objects"), "misses/count")
    assert sample["values"] == [-7] and sample["frames"][0]["name"] == "main\\x1b"
    assert sample["attributes"]["size"] == -5
    assert sorted(sample["attributes"]["tag"].split(", ")) == ["a\\xff", "b"]


def test_fractions_are_scaled(export):
    [profile] = [each for each in export(b"main;work 2.5\n") if each["type"].endswith("/10")]
    assert stacks_of([profile], profile["type"]) == {("main", "work"): 25}


def test_a_recording_of_a_containers_cgroup_names_it(cairn, shares, cgroup):
    container = cgroup / f"docker-{'ab' * 32}.scope"
    container.mkdir()
    with ended_afterwards(subprocess.Popen([shares, "600000"])) as process:
        (container / "cgroup.procs").write_text(str(process.pid))
        cairn.record("-d", 0.2, "--cgroup", container)
    profiles = read_profiles(cairn.run("export", "-f", "otlp", text=False).stdout)
    assert {profile["resource"]["container.id"] for profile in profiles} == {"ab" * 32}


def containers(cairn, *arguments):
    profiles = read_profiles(cairn.run("export", "-f", "otlp", *arguments, text=False).stdout)
    keys = ("service.name", "container.id", "k8s.pod.uid")
    return {tuple(map(profile["resource"].get, keys)) for profile in profiles}


def test_containers_follow_their_processes_through_a_merge_and_a_selection(cairn, shares, cgroup):
    for name, path in [("plain", "plain"), ("web", f"pod{POD}/crio-{WEB}.scope"), ("db", DB)]:
        (cgroup / path).mkdir(parents=True)
        (cairn.folder / name).symlink_to(shares)
        with ended_afterwards(subprocess.Popen([cairn.folder / name, "600000"])) as process:
            (cgroup / path / "cgroup.procs").write_text(str(process.pid))
            cairn.record("-d", 0.2, "-o", f"{name}.cairn", "-p", process.pid)
    files = ("web.cairn", "plain.cairn", "db.cairn")
    assert containers(cairn, *files) == {("web", WEB, POD), ("db", DB, None), ("plain", None, None)}
    cairn.run("export", "--process", "db", "-o", "shared.cairn", *files)
    assert containers(cairn, "shared.cairn") == {("db", DB, None)}
    shared = (cairn.folder / "shared.cairn").read_bytes()
    assert holds(shared, DB) and not holds(shared, WEB)


def test_a_container_that_is_entered_before_exec_is_in_later_intervals(cairn, shares, cgroup):
    need_recording(cairn.privileged)
    (cgroup / WEB).mkdir()
    script = f"echo ready; read line; echo 0 > {cgroup / WEB}/cgroup.procs; exec {shares} 600000"

    def closed_intervals():
        return sorted(cairn.folder.glob("out/*.cairn"))[:-1]

    with running("sh", "-c", script) as shell, ended_afterwards(
            cairn.start("record", "--every", 0.2, "-o", "out", "-p", shell.pid)):
        wait_until(closed_intervals)
        proceed(shell)
        wait_until(lambda: sum(("shares", WEB, None) in containers(cairn, file)
                               for file in closed_intervals()) > 1)
