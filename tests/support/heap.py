"""What tests/programs/heap allocates, and how to read `cairn heap`."""
from ctypes.util import find_library

import pytest

MIB = 1 << 20
EXACT = ("--heap", "--heap-period", "1")
ALLOCATORS = ["c", "jemalloc", "tcmalloc_minimal", "mimalloc"]

# By function: bytes and blocks allocated, and bytes not freed.
FAMILY = {
    "by_malloc": (202, 2, 101), "by_calloc": (204, 2, 102), "by_realloc": (208, 4, 103),
    "by_reallocarray": (210, 4, 104), "aligned_by_posix": (210, 2, 105),
    "by_memalign": (212, 2, 106), "by_aligned_alloc": (256, 2, 128), "by_valloc": (216, 2, 108),
    "failing": (109, 1, 109),
}
MAPPINGS = {
    "trimmed": (8 * MIB, 1, 4 * MIB), "grown": (3 * MIB, 1, 3 * MIB), "returned": (2 * MIB, 1, 0),
    "through_malloc": (16 * MIB, 1, 16 * MIB),
}
OPERATORS = {
    "by_new": (400, 2, 200), "by_array": (1200, 2, 600), "by_nothrow": (400, 2, 200),
    "by_aligned": (512, 2, 256), "by_aligned_array": (1024, 2, 512), "by_vector": (8000, 1, 0),
}


def leaks(rounds):
    return {"churn": (rounds * 20000, rounds * 5, 0), "cache": (40 * MIB, 1, 0),
            "leak": (rounds * 200, rounds, rounds * 200)}


def sites_of(heap):
    return {site["name"]: site for site in heap["sites"]}


def figures_of(heap, names=None):
    """In the form of the tables above; of all functions, or of those named."""
    return {name: (site["alloc_space"], site["alloc_objects"], site["inuse_space"])
            for name, site in sites_of(heap).items() if names is None or name in names}


def with_allocator(name):
    """The start of a script whose programs get one of ALLOCATORS."""
    library = find_library(name)
    if not library:
        pytest.skip(f"lib{name} is not installed")
    return f'export LD_PRELOAD="$LD_PRELOAD {library}"; '
