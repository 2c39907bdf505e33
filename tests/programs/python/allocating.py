"""Allocates known amounts in turns of microseconds, which no later look could tell apart."""
import threading
import zlib

kept = []


def keeps():
    kept.append(bytes(10000))


def drops():
    return len(bytes(30000))


def without_the_gil(packed):
    return len(zlib.decompress(packed))


def work():
    for _ in range(500):
        keeps()
        sorted([1], key=lambda _: drops())
    without_the_gil(zlib.compress(bytes(100000)))
    for number in range(50):
        source = f"def made_{number:02}(): return len(bytes({50000 + number}))\nmade_{number:02}()"
        exec(source, {})


thread = threading.Thread(target=work, name="worker")
thread.start()
work()
thread.join()
