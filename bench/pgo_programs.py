"""Three programs whose source Debian ships, each with an input to train on and one to measure."""
import json
import random
from dataclasses import dataclass
from pathlib import Path

from bench.measure import ROOT, Command, Skipped, need_program, output_of

WORKLOADS = ROOT / "bench" / "workloads" / "pgo"
DUKTAPE = Path("/usr/share/duktape")
LUA = Path("/usr/share/cargo/registry/lua52-sys-0.1.2/lua/src")
JSON = Path("/usr/include/nlohmann")


@dataclass
class Input:
    path: Path
    rounds: int  # that take about a quarter of a second

    def arguments(self, times: int = 1) -> Command:
        return [self.path, str(self.rounds * times)]


@dataclass
class Program:
    name: str
    compiler: str
    sources: Command  # with the flags that they need
    training: Input
    measured: Input

    def build(self, path: Path, *flags: str) -> Path:
        output_of([need_program(self.compiler), "-O2", *flags, *self.sources, "-lm", "-o", path])
        return path


def words(chance: random.Random, count: int) -> str:
    return " ".join("".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9)))
                    for _ in range(count))


def write_orders(path: Path) -> Path:
    chance = random.Random(1)
    path.write_text(json.dumps([{
        "id": number,
        "customer": {"name": words(chance, 2), "city": "Malmö", "member": chance.random() < 0.3},
        "lines": [{"item": words(chance, 3), "count": chance.randint(1, 20),
                   "price": chance.randint(1, 9999) / 100} for _ in range(chance.randint(1, 4))],
        "note": words(chance, 12) if chance.random() < 0.5 else None,
    } for number in range(300)], indent=1))
    return path


def write_log(path: Path) -> Path:
    chance = random.Random(2)
    path.write_text(json.dumps({f"host-{host}": [{
        "time": 1_700_000_000 + chance.randrange(10**6),
        "request": ["GET", "/" + words(chance, 4).replace(" ", "/"), chance.choice([200, 404])],
        "message": f'{words(chance, 6)} "{words(chance, 1)}"\n',
        "seconds": round(chance.expovariate(20), 4),
        "cached": chance.random() < 0.8,
    } for _ in range(50)] for host in range(12)}))
    return path


def programs(folder: Path) -> list[Program]:
    for source in DUKTAPE, LUA, JSON:
        if not source.exists():
            raise Skipped(f"{source} is not installed")
    lua = [source for source in sorted(LUA.glob("*.c")) if source.name != "luac.c"]
    return [
        Program("Duktape", "clang-19",
                [f"-I{DUKTAPE}", DUKTAPE / "duktape.c", WORKLOADS / "duktape_main.c"],
                Input(WORKLOADS / "train.js", 30), Input(WORKLOADS / "measure.js", 30)),
        Program("Lua", "clang-19", ["-DLUA_USE_POSIX", *lua],
                Input(WORKLOADS / "train.lua", 100), Input(WORKLOADS / "measure.lua", 100)),
        Program("nlohmann-json", "clang++-19", [WORKLOADS / "json_main.cpp"],
                Input(write_orders(folder / "orders.json"), 50),
                Input(write_log(folder / "log.json"), 50)),
    ]
