"""Makes chosen allocations of a program fail. Not for a build with sanitizers."""
import os
import random
import re

from support.binaries import tool

EVERY = bool(os.environ.get("CAIRN_EVERY_ALLOCATION"))


class ScarceMemory:
    """Run the program once in `environment(0)`, then in that of each of `choose()`."""

    def __init__(self, compiled, folder):
        self.library = compiled("scarce_memory.c", "-shared", "-fPIC")
        self.log = folder / "allocations.log"

    def environment(self, number):
        """That allocation fails, counted from 1; with "12+", so do all later ones."""
        return {**os.environ, "LD_PRELOAD": str(self.library), "FAIL_ALLOCATION": str(number),
                "ALLOCATION_LOG": str(self.log)}

    def choose(self, most):
        """Up to `most` allocations of the run just made, each from another chain of callers."""
        chains = self.log.read_text().splitlines()
        assert chains
        numbers = [n for n, chain in enumerate(chains, 1) if chain]
        if EVERY:
            return numbers
        generator = random.Random(1)
        generator.shuffle(numbers)
        distinct = sorted({chains[number - 1]: number for number in numbers}.values())
        return sorted(generator.sample(distinct, min(len(distinct), most)))

    def aimed_at(self, program, sources, most, unless="$^"):
        """Environments, in each of which an allocation of the run just made fails that has a caller
        in those sources, and none in a library that `unless` matches. It is known by its callers,
        as threads and samples shift the numbers."""
        chains = sorted({chain for chain in self.log.read_text().splitlines()
                         if not re.search(unless, chain)})
        places = places_of(program, " ".join(chains).split())
        chains = [chain for chain in chains
                  if any(re.search(sources, places[caller]) for caller in chain.split())]
        assert chains
        if not EVERY:
            chains = random.Random(1).sample(chains, min(len(chains), most))
        return [{**self.environment(0), "FAIL_CALLERS": f"{chain}\n"} for chain in chains]

    def failed_in_libbpf(self):
        """That reports some of its own shortages as other errors."""
        return "libbpf" in self.log.read_text()

    def culprit(self, program):
        """The callers of the allocation that failed in the run just made, for a message."""
        callers = self.log.read_text().split()
        return " < ".join(map(places_of(program, callers).get, callers))


def places_of(program, callers):
    """For each, its function and line, or else its library."""
    own = sorted({caller for caller in callers if caller.startswith("+")})
    lines = tool("addr2line", "-fpe", program, input="\n".join(own).replace("+", "")).splitlines()
    return {caller: caller.rsplit("+", 1)[0] for caller in callers} | dict(zip(own, lines))
