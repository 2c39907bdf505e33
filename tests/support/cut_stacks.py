"""Which stacks of a process's whole life may end early: see the limits in docs/unwinding.md."""
from support.binaries import WITHOUT_RULES

# The kernel takes a shared page away while it makes the process a copy.
COPYING_A_PAGE = {"do_wp_page_[k]", "wp_page_copy_[k]"}
EXCUSES = {"[broken]": WITHOUT_RULES, "[truncated]": WITHOUT_RULES | COPYING_A_PAGE}


def assert_not_cut(stacks):
    """One sample is let pass, since stripped code does not show its excuse by name."""
    assert sum(stacks.values()) >= 10, f"too few samples to tell: {stacks}"
    cut = {";".join(stack): count for stack, count in stacks.items()
           for marker, excuses in EXCUSES.items() if marker in stack and excuses.isdisjoint(stack)}
    assert sum(cut.values()) <= 1, "\n".join(f"{stack} {count}" for stack, count in cut.items())
