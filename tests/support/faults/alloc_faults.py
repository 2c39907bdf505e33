"""Makes chosen allocations of a program fail. Not for a build with sanitizers."""
import os
import random
import subprocess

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

    def culprit(self, program):
        """The callers of the allocation that failed in the run just made, for a message."""
        def name(caller):
            library, address = caller.rsplit("+", 1)
            if library:
                return library
            command = ["addr2line", "-fs", "-e", program, address]
            return "@".join(subprocess.run(command, capture_output=True, text=True).stdout.split())

        return " < ".join(map(name, self.log.read_text().split()))
