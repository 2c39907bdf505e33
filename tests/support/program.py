"""Runs the real program, and reads what it prints."""
import json
import os
import resource
import shutil
import subprocess
from collections import Counter

from support.machine import BUILD, IS_ROOT, NOBODY, need_recording


def under_sudo(**more):
    """The environment that sudo gives to root, when the unprivileged user has called it."""
    return {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY), **more}


def capped(kind, value):
    """The options for a run under a resource limit."""
    return {"preexec_fn": lambda: resource.setrlimit(kind, (value, value))}


class Started(subprocess.Popen):
    """A failed test must not go on to wait for a process that will never end."""

    def __exit__(self, kind, *details):
        if kind:
            self.kill()
        super().__exit__(kind, *details)


class Cairn:
    """Runs cairn in a folder. `status` is the exit status to expect, or None for any."""

    def __init__(self, folder, unprivileged=False):
        self.folder = folder
        self.path = BUILD / "cairn"
        self.privileged = IS_ROOT and not unprivileged
        self.identity = {}
        if unprivileged and IS_ROOT:
            # The checkout may be closed to other users.
            self.path = shutil.copy(self.path, folder / "cairn")
            self.identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    def start(self, *arguments, **options):
        options = {"cwd": self.folder, **self.identity, **options}
        return Started([self.path, *map(str, arguments)], **options)

    def run(self, *arguments, status=0, text=True, **options):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        options = {"cwd": self.folder, **defaults, **self.identity, **options}
        result = subprocess.run([self.path, *map(str, arguments)], text=text, **options)
        assert status in (None, result.returncode), (result.returncode, result.stderr)
        return result

    def refusal(self, *arguments, status=1, **options):
        """The one line of a call that must fail."""
        lines = self.run(*arguments, status=status, **options).stderr.splitlines()
        assert len(lines) == 1 and lines[0].startswith("cairn: "), lines
        return lines[0]

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def record(self, *arguments, **options):
        need_recording(self.privileged)
        return self.run("record", *arguments, **options)

    def stacks(self, *arguments):
        """Samples by (process, outermost, ..., innermost)."""
        return parse_folded(self.run("export", "-f", "folded", "--count", *arguments).stdout)


def parse_folded(text):
    stacks = Counter()
    for line in text.splitlines():
        frames, weight = line.rsplit(" ", 1)
        stacks[tuple(frames.split(";"))] += float(weight) if "." in weight else int(weight)
    return stacks


def share(stacks, test):
    """The part of the weight whose stacks pass a test, or hold a frame of that name."""
    passes = test if callable(test) else lambda stack: test in stack
    return sum(weight for stack, weight in stacks.items() if passes(stack)) / sum(stacks.values())
