"""The scan of a perf.data, when the replay that it feeds has failed."""
import gzip

from support.writers import perf_data as pd
from support.writers.perf_data import Event, PerfData

DWARF = Event(fields=pd.USUAL | pd.CALLCHAIN | pd.REGS | pd.STACK)
READ_AHEAD = 256 * 1024  # by the scan, past the record that it needs
SAMPLE_BYTES = 4096


def test_a_refusal_may_come_in_the_head_of_a_large_sample(cairn):
    """Each read ends between such a sample's header and its event's id, which is then never read.
    A sanitizer sees if it is looked for all the same."""
    perf = PerfData(DWARF, DWARF)
    bare = len(perf.sample(1, 7))

    def with_new_frames(time, size):
        return perf.sample(time, 7, chain=range(time << 12, (time << 12) + (size - bare) // 8))

    records = []
    for time in range(100, 4100, 100):
        records.append(perf.sample(time, 7, registers=[0] * 17, stack=bytes(8), stack_size=40000))
        sizes = [SAMPLE_BYTES] * (READ_AHEAD // SAMPLE_BYTES) + [SAMPLE_BYTES - 16]
        records += [with_new_frames(time + n, size) for n, size in enumerate(sizes, 1)]
        records.append(perf.end_of_round())
    data = perf.file(records)
    (cairn.folder / "perf.data").write_bytes(gzip.compress(data, 1))
    assert "--max-expansion" in cairn.refusal("info", "--max-expansion", len(data), "perf.data")
