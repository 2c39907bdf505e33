"""Lets something happen to Cairn's main thread at a chosen system call, through strace."""
import os
import random
import re
import subprocess
from collections import Counter

from support.machine import need_program

EVERY = bool(os.environ.get("CAIRN_EVERY_MOMENT"))


class Moments:
    """Run the program once with `start(None)`, then with `start()` at each of `choose()`."""

    def __init__(self, cairn, log):
        self.cairn, self.log = cairn, log

    def start(self, moment, action, *arguments, **options):
        """The process is Cairn itself. `action` is strace's: "signal=KILL", "error=ENOSPC"."""
        self.log.write_text("")
        choice = ["-e", f"inject={moment[0]}:{action}:when={moment[1]}"] if moment else []
        command = [need_program("strace"), "-Dqqo", self.log, *choice, self.cairn.path, *arguments]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        return subprocess.Popen(list(map(str, command)), cwd=self.cairn.folder, **options)

    def part(self, always, first="", last="^exit_group"):
        """Of the calls of the run just made, from the first that matches `first` to the first that
        matches `last`: those that match `always`, and the others. Each is (name, occurrence)."""
        counts, chosen, others = Counter(), [], []
        for line in re.findall(r"^\w+\(.*", self.log.read_text(), re.M)[1:]:
            name = line.split("(")[0]
            counts[name] += 1
            if chosen or others or re.search(first, line):
                (chosen if re.search(always, line) else others).append((name, counts[name]))
            if re.search(last, line):
                break
        assert chosen or others
        return chosen, others

    def matching(self, pattern):
        return self.part(pattern)[0]

    def choose(self, most, always="^$", **bounds):
        """Those that match `always`, and `most` others."""
        chosen, others = self.part(always, **bounds)
        most = len(others) if EVERY else min(most, len(others))
        return chosen + random.Random(1).sample(others, most)

    def has_stopped(self):
        return "stopped by SIGSTOP" in self.log.read_text()
