"""libcairn's symbols, prototypes, structs and constants are those of tests/fixtures/libcairn.txt.

A release may add lines to that file, and never changes or removes one.
"""
import re
import subprocess

from support.machine import BUILD, ROOT

PROMISED = set((ROOT / "tests" / "fixtures" / "libcairn.txt").read_text().splitlines())


def symbols():
    for kind, option, file in (("shared", "-D", "libcairn.so"), ("static", "-g", "libcairn.a")):
        table = subprocess.check_output(["nm", option, "--defined-only", BUILD / file], text=True)
        yield from (f"{kind} {symbol}" for symbol in re.findall(r"^\w+ (\w \S+)$", table, re.M))


def constants(name, body):
    value = -1
    for item in filter(str.strip, body.split(",")):
        constant, _, given = item.partition("=")
        value = int(given, 0) if given else value + 1
        yield f"enum {name}{constant.strip()} = {value}"


def declarations(header):
    """Members are numbered, so any change of layout but growth at the end alters a line."""
    text = " ".join(re.sub(r"/\*.*?\*/|^#[^\n]*", "", header, flags=re.S | re.M).split())
    for kind, name, body in re.findall(r"(struct|enum) (\w+ |){([^}]*)};", text):
        if kind == "enum":
            yield from constants(name, body)
        else:
            yield from (f"struct {name}{number:02} {member.strip()}"
                        for number, member in enumerate(body.split(";")[:-1]))
    for prototype in re.findall(r"[^;{}]*\bcairn_\w+\([^;]*", text):
        yield "function " + prototype.strip()


def test_the_library_is_as_promised():
    found = {*symbols(), *declarations((ROOT / "include" / "cairn.h").read_text())}
    assert not PROMISED - found, "programs rely on:\n" + "\n".join(sorted(PROMISED - found))
    assert not found - PROMISED, "add to libcairn.txt:\n" + "\n".join(sorted(found - PROMISED))
