"""The end of a program whose arguments are ROUNDS [PROFILER...]."""
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext


@contextmanager
def attached(profiler: list[str]) -> Iterator[None]:
    """It is given this process's ID, and prints a line once it samples."""
    with subprocess.Popen([*profiler, str(os.getpid())], stdout=subprocess.PIPE) as process:
        assert process.stdout and process.stdout.readline()
        yield
        process.send_signal(signal.SIGINT)
        process.communicate()


def run_rounds(step: Callable[[int], object]) -> None:
    """Prints the seconds that they take."""
    with attached(sys.argv[2:]) if sys.argv[2:] else nullcontext():
        start = time.perf_counter()
        for number in range(int(sys.argv[1])):
            step(number)
        print(f"{time.perf_counter() - start:.4f}")
