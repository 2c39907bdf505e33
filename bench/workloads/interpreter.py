"""interpreter.py ROUNDS [deep]: keeps CPython busy in JSON and regular expressions.

It recurses through C, up to 23 levels: by way of map(), or for `deep` by way of sort keys, which
take several kilobytes of stack a level.
"""
import json
import re
import sys


def work() -> int:
    text = json.dumps([{"id": number, "tags": [str(number)] * 4} for number in range(200)])
    return len(json.loads(text)) + len(re.findall(r"\d+", text))


def by_map(depth: int) -> int:
    return sum(map(by_map, [depth - 1])) if depth else work()


def by_sort(depth: int) -> int:
    return sorted([depth - 1], key=by_sort)[0] if depth else work()


descend = by_sort if "deep" in sys.argv else by_map
for turn in range(int(sys.argv[1])):
    descend(turn % 24)
