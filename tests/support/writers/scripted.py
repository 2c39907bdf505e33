"""Profiles with times and threads, written as the text of `perf script`."""
from collections import namedtuple

# `stack` goes outermost first. A name that starts with "k_" is the kernel's, one with "v_"
# the vDSO's, and one with "c_" the C library's.
Sample = namedtuple("Sample", "stack tid pid name weight", defaults=(100, 100, "app", 1000))
PLACES = {"k_": ("ffffffff81000010", "[kernel.kallsyms]"), "v_": ("900", "[vdso]"),
          "c_": ("2000", "/absent/libc.so.6")}


def script_of(samples):
    """The samples follow one another by a millisecond."""
    lines = []
    for index, sample in enumerate(samples):
        lines.append(f"{sample.name} {sample.pid}/{sample.tid} [000] {5 + index / 1000:.6f}: "
                     f"{sample.weight} cpu-clock:")
        for name in reversed(sample.stack):
            address, module = PLACES.get(name[:2], ("1000", "/absent/app"))
            lines.append(f"\t{address} {name} ({module})")
        lines.append("")
    return "\n".join(lines) + "\n"
