"""Inputs for each fuzz target, made from the project's own fixtures and programs."""
import hashlib
import shutil

from fuzz.code_seeds import build_programs, code_seeds
from fuzz.format_seeds import format_seeds
from fuzz.parts import parts

TARGET_XML = (b'l<target><architecture>arm</architecture><feature name="org.gnu.gdb.arm.m-profile">'
              b'<reg name="sp" bitsize="32"/><reg name="pc" bitsize="32" regnum="1"/></feature>'
              b'<xi:include href="more.xml"/></target>')
ROUND = [b"0000002000100000", b"00* " * 32, b"=+", b"O68690a", b"T02thread:1;"]


def gdb_conversations():
    yield b"\1" + parts(b"PacketSize=400;qXfer:features:read+", b"S05", TARGET_XML,
                        b'l<feature><reg name="xPSR" bitsize="32"/></feature>',
                        *ROUND * 3)
    yield b"\0" + parts(b"QStartNoAckMode+", b"OK", b"T05", b"", b"00" * 132, b"=-",
                        b"Fwrite,1,0,1", b"E01", b"W00")


def make_seeds(folder):
    """The program that every target finds in its folder, and the seeds of each."""
    programs = list(build_programs(folder))
    program = programs[0][1]
    return program, {
        **format_seeds(folder, program),
        **code_seeds(programs),
        "gdb": list(gdb_conversations()),
    }


def write_seeds(folder, program, seeds):
    """Makes a target's folder, or adds to its corpus."""
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    shutil.copy(program, folder / "%program")
    for seed in seeds:
        (folder / "corpus" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
