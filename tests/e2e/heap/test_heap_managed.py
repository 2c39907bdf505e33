"""What Java and JavaScript take from the native heap is charged to their own functions."""
import platform
from pathlib import Path

import pytest

from support.binaries import tool
from support.heap import MIB, sites_of
from support.machine import need_program
from support.runtimes.node import need_node

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="the frames need x86-64")]

JAVA = """import java.nio.ByteBuffer;
public class Job {
    static ByteBuffer[] kept = new ByteBuffer[12];
    static final int MIB = 1 << 20;
    static void large() { for (int i = 0; i < 8; i++) kept[i] = ByteBuffer.allocateDirect(MIB); }
    static void small() { for (int i = 8; i < 12; i++) kept[i] = ByteBuffer.allocateDirect(MIB); }
    public static void main(String[] arguments) throws Exception {
        Thread.sleep(1000); large(); small(); Thread.sleep(1000);
    }
}
"""
JAVASCRIPT = """const kept = [];
function large() { for (let i = 0; i < 8; i++) kept.push(Buffer.allocUnsafeSlow(1 << 20)); }
function small() { for (let i = 0; i < 4; i++) kept.push(Buffer.allocUnsafeSlow(1 << 20)); }
setTimeout(() => { large(); small(); setTimeout(() => {}, 1500); }, 2500);
"""


def check_sites(cairn, command, prefix, language):
    cairn.record("--heap", "--heap-period", "64K", *command)
    sites = sites_of(cairn.json("heap"))
    for name, size in {"large": 8 * MIB, "small": 4 * MIB}.items():
        assert size <= sites[prefix + name]["alloc_space"] < size + MIB
        assert sites[prefix + name]["language"] == language
    assert not {"_start", "JavaMain", "operator new"} & set(sites)


def test_java(cairn):
    javac, source = need_program("javac"), cairn.folder / "Job.java"
    source.write_text(JAVA)
    tool(javac, source)
    java = Path(javac).resolve().with_name("java")
    check_sites(cairn, [java, "-cp", cairn.folder, "Job"], "Job.", "java")


def test_javascript(cairn):
    (cairn.folder / "job.js").write_text(JAVASCRIPT)
    check_sites(cairn, [need_node("system"), "job.js"], "", "javascript")
