"""Plays a program's stacks through the recorder, as if from a machine with 256 CPUs."""
import subprocess

from support.machine import BUILD, need_recording_perf


def replayed(cairn, program, workers, samples):
    """Gives the stacks. All calls in one folder replay the same stream."""
    pipe, output = cairn.folder / "pipe.data", cairn.folder / f"{workers}.cairn"
    if not pipe.exists():
        pipe.write_bytes(subprocess.check_output([
            need_recording_perf(), "record", "-qN", "--no-bpf-event", "-o-", "--sample-cpu", "-e",
            "cpu-clock", "--call-graph", "dwarf", program, "100", "2"]))
    subprocess.run([BUILD / "tests/tools/replay_rings", pipe, str(workers), str(samples), output],
                   check=True, stdout=subprocess.DEVNULL)
    return cairn.stacks(output)
