"""records.py ROUNDS: keeps CPython busy making, encoding and sorting small objects."""
import json
import sys
import time


def make(number: int) -> dict[str, object]:
    return {"id": number, "name": f"record {number}", "tags": [str(number + i) for i in range(4)]}


def work() -> int:
    records = json.loads(json.dumps([make(number) for number in range(2500)]))
    return len(sorted(records, key=lambda record: str(record["name"]).upper()))


start = time.perf_counter()
for _ in range(int(sys.argv[1])):
    work()
print("seconds", time.perf_counter() - start)
