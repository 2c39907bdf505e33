"""shares.py SECONDS STEP: spends known shares of its CPU time in four functions, in turns of about
STEP seconds, and prints what they came to. With a third argument it sleeps after each turn."""
import json
import sys
import time
from collections import Counter


def add(count):
    total = 0
    for i in range(count):
        total += i * i
    return total


def direct(rounds):
    for _ in range(rounds):
        total = 0
        for i in range(5000):
            total += i % 7


def by_helper(rounds):
    for _ in range(rounds):
        add(3000)


def in_c(rounds):
    for _ in range(rounds):
        list(map(time.gmtime, range(1500)))


def called_back(rounds):
    for _ in range(rounds):
        sorted([1000, 1001], key=add)


def main(seconds, step, sleeps):
    spent = Counter()
    while sum(spent.values()) < seconds:
        for function in direct, by_helper, in_c, called_back:
            start = time.thread_time()
            function(max(int(step / 0.001), 1))
            spent[function.__name__] += time.thread_time() - start
        if sleeps:
            time.sleep(3 * step)
    print(json.dumps({name: each / sum(spent.values()) for name, each in spent.items()}))


main(float(sys.argv[1]), float(sys.argv[2]), len(sys.argv) > 3)
