"""generated.py SECONDS: makes, runs and drops functions without pause. Function fN lies in the file
/generated/N, calls even() or odd() as N is, and does so on line N % 50 + 2. Prints how many there
were, and how many addresses they had."""
import sys
import time


def even():
    for _ in range(5000):
        pass


def odd():
    for _ in range(5000):
        pass


def main(end):
    number, addresses = 100_000, set()
    while time.process_time() < end:
        number += 1
        source = "\n" * (number % 50) + f"def f{number}():\n callee()"
        names = {"callee": odd if number % 2 else even}
        exec(compile(source, f"/generated/{number}", "exec"), names)
        addresses.add(id(names[f"f{number}"].__code__))
        names.pop(f"f{number}")()
    print(number - 100_000, len(addresses))


main(float(sys.argv[1]))
