"""workers.py KIND: three workers, which are threads or processes that `fork` or `spawn` starts.
Each runs a function of its own: one in Python, one in C without the GIL, one in deep recursion."""
import multiprocessing
import os
import sys
import threading
import time
import zlib

SECONDS = 0.6  # without privilege, the frames of the last 0.1 s or so may come too late
DEPTH = 2500


def repeat(step):
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        step()


def count():
    repeat(lambda: sum(each for each in range(5000)))


def checksum():
    data = os.urandom(100_000)
    repeat(lambda: zlib.adler32(data) + zlib.crc32(data))


def descend(depth=DEPTH):
    return descend(depth - 1) if depth > 1 else repeat(lambda: sum(range(20_000)))


sys.setrecursionlimit(2 * DEPTH)
if __name__ == "__main__":
    kind = sys.argv[1]
    new = threading.Thread if kind == "threads" else multiprocessing.get_context(kind).Process
    workers = [new(target=each, name=f"the worker that runs {each.__name__} ✓")
               for each in (count, checksum, descend)]
    vars(workers[0])  # its attributes move into a dict
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
