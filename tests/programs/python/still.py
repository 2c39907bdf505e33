"""still.py SECONDS spin|sleep [PAUSE]: holds still at many kinds of places, and prints Python's own
view of each: a list of [name, file, line], outermost first. A PAUSE waits for a slow recorder."""
import asyncio
import ctypes
import functools
import gc
import json
import sys
import threading
import time

VIEWS = []


def name_of(frame):
    """Before 3.11 only a function or a generator knows the qualified name."""
    code = frame.f_code
    if hasattr(code, "co_qualname"):
        return code.co_qualname
    owners = gc.get_referrers(code, frame)
    return next((each.__qualname__ for each in owners if hasattr(each, "__qualname__")),
                code.co_name)


def stay():
    if sys.argv[2] == "sleep":
        return time.sleep(float(sys.argv[1]))
    end = time.thread_time() + float(sys.argv[1])
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def hold(*_):
    frame, view = sys._getframe(1), []
    while frame:
        view.insert(0, [name_of(frame), frame.f_code.co_filename, frame.f_lineno])
        frame = frame.f_back
    VIEWS.append(view)
    stay()
    return 0


def decorated(function):
    @functools.wraps(function)
    def inner(*arguments):
        return function(*arguments)
    inner.__qualname__ = "decorated.<locals>.inner"
    return inner


class Parser:
    """
def feed(self):
    """

    class Token:
        def __init__(self, holds):
            if holds:
                hold()

    @decorated
    def feed(self):
        def nested():
            return sorted([1], key=lambda each: hold())
        return nested()

    @property
    def größe_λ_𠮷(self):
        return hold()


def inner_generator():
    yield 0
    yield hold()


def outer_generator():
    yield from inner_generator()


async def fetch():
    await asyncio.sleep(0)
    hold()


async def serve():
    await asyncio.create_task(relay())


async def relay():
    await fetch()


def compare(a, b):
    return hold()


class Seldom:
    """The eval loop makes these calls from the code that its compiler has moved away."""

    def __invert__(self):
        del self.anything

    def __delattr__(self, name):
        return [*self]

    def __iter__(self):
        callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
        ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)
        return iter(())


def sort_in_c():
    return ctypes.CDLL(None).bsearch(None, (ctypes.c_int * 1)(), 1, 4, ctypes.CFUNCTYPE(
        ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(lambda a, b: ~Seldom() or 0))


def main():
    Parser().feed()
    for count in range(100):  # by then the call is specialized
        Parser.Token(count == 99)
    Parser().größe_λ_𠮷
    list(outer_generator())
    sum(hold() for _ in [0])
    asyncio.run(serve())
    sort_in_c()
    exec(compile("def far():" + "\n" * 700 + " hold()\nfar()", "<made>", "exec"))
    thread = threading.Thread(target=lambda: hold())
    thread.start()
    thread.join()


time.sleep(sum(map(float, sys.argv[3:])))
main()
print(json.dumps(VIEWS))
