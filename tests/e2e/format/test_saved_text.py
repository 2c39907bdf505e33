"""Text as people really save it, and files of formats that Cairn does not read."""
import bz2
import codecs
import gzip
import io
import tarfile
import zipfile

import pytest

from support.machine import BUILD

FOLDED = "dd;main;café 2\ndd;main;read_[k] 3\n"
TEXTS = {
    "folded": FOLDED,
    "call chains": (
        "dd 12 [000] 5.000001:          2 cycles: \n"
        "\t            1010 café+0x1 (/bin/dd)\n\t            1020 main+0x2 (/bin/dd)\n\n"
        "dd 12 [000] 5.000002:          3 cycles: \n"
        "\tffffffff81000010 read+0x1 ([kernel.kallsyms])\n\t            1020 main+0x2 (/bin/dd)\n\n"
    ),
    "one line each": (
        "              dd    12  5.000001:          2 cycles:      1010 café+0x1 (/bin/dd)\n"
        "              dd    12  5.000002:          3 cycles:  ffffffff81000010 read ([kernel])\n"
    ),
}
EXPECTED = {**dict.fromkeys(TEXTS, FOLDED), "one line each": FOLDED.replace("main;", "")}
CHATTER = "[ perf record: Woken up 1 times to write data ]\n"

WAYS = {
    "clean": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "CR CR LF": lambda text: text.replace("\n", "\r\r\n").encode(),
    "mark": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "UTF-32BE": lambda text: codecs.BOM_UTF32_BE + text.encode("utf-32-be"),
    "gzipped UTF-16": lambda text: gzip.compress(text.encode("utf-16")),
    "Markdown's fence": lambda text: f"```text\n{text}```\n".encode(),
    "UTF-32": lambda text: text.encode("utf-32"),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "no tabs": lambda text: text.expandtabs().encode(),
    "no padding": lambda text: "\n".join(" ".join(s.split()) for s in text.split("\n")).encode(),
    "trailing blanks": lambda text: text.replace("\n", " \t \n").encode(),
    "blank lines": lambda text: f"\n\n{text}\n \n".encode(),
    "double spacing": lambda text: text.replace("\n", "\n\n").encode(),
    "comments": lambda text: ("# rate: 99\n" + text.replace("\n", "\n# a;b 1\n")).encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "grep's colours": lambda text: text.replace("a", "\x1b[01;31m\x1b[Ka\x1b[m\x1b[K").encode(),
    "chatter": lambda text: (CHATTER + text + CHATTER).encode(),
}


@pytest.mark.parametrize("kind", TEXTS)
def test_every_way_of_saving_gives_the_same(cairn, kind):
    for way, save in WAYS.items():
        result = cairn.run("export", "-", input=save(TEXTS[kind]), text=False, status=None)
        assert (result.stdout.decode(), result.stderr) == (EXPECTED[kind], b""), way


@pytest.mark.parametrize("kind", TEXTS)
def test_skipped_lines_are_counted(cairn, kind):
    text = "\nWarning:\nProcessed 9 events and lost 1 chunks!\n\n" + TEXTS[kind] + "Killed\n"
    result = cairn.run("export", "-", input=text)
    assert result.stdout == EXPECTED[kind]
    assert "skipped 3 lines" in result.stderr and "the first is line 2" in result.stderr


@pytest.mark.parametrize("kind", TEXTS)
@pytest.mark.parametrize("copies", [1, 20000], ids=["in the head", "past it"])
def test_text_of_which_little_can_be_used_is_refused(cairn, kind, copies):
    text = TEXTS[kind] * copies + "\n"
    text += "error: no such file\n" * (text.count("\n") + 2)
    assert "like most of its lines" in cairn.refusal("export", "-", input=text)


def test_only_a_mark_makes_text_wide(cairn, folder):
    (folder / "file").write_text(FOLDED, encoding="utf-16-le")
    assert "byte-order mark" in cairn.refusal("export", "file")
    (folder / "file").write_bytes("a;\ud800b 1\n".encode("utf-16", "surrogatepass"))
    assert "not the UTF-16" in cairn.refusal("export", "file")


def test_wide_text_that_ends_inside_a_character_loses_its_partial_line(cairn):
    result = cairn.run("export", "-", input="a;b 1\na;c 12".encode("utf-16")[:-1], text=False)
    assert result.stdout == b"a;b 1\n" and b"cut short" in result.stderr


def test_wide_characters_survive_the_ends_of_blocks(cairn):
    text = "".join(f"main;{'😀' * 7}{i:05} 1\n" for i in range(9000))
    content = text.replace("\n", "\r\n").encode("utf-16")
    assert cairn.run("export", "-", input=content, text=False).stdout.decode() == text


def test_a_cut_gzip_stream_loses_its_partial_line(cairn):
    content = gzip.compress(b"a;b 1\na;c 1234\n", compresslevel=0)
    result = cairn.run("export", "-", input=content[:content.index(b"34\n")], text=False)
    assert result.stdout == b"a;b 1\n" and b"cut short" in result.stderr


def zipped():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.folded", FOLDED)
    return content.getvalue()


def tarred():
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.folded"))
    return content.getvalue()


FOREIGN = {
    "bzip2": bz2.compress(FOLDED.encode()),
    "zip": zipped(),
    "tar": tarred(),
    "JFR": b"FLR\0\0\2\0\1",
    "Chrome trace": b'[\n  {"ph": "X", "name": "a;b", "ts": 1\n}]',
    "V8 heap": '{"head": {"callFrame": {"functionName": "f"}, "selfSize": 8}}'.encode("utf-16"),
    "bpftrace's JSON": b'{"type": "attached_probes", "data": {"probes": 1}}\n',
    "HTML": b"<!DOCTYPE html>\n<p>a;b 1\n",
    "legacy pprof heap": b"heap profile: 1: 2 [3: 4] @ heap/524288\n",
    "perf report": b"# Samples: 9\n# Event count (approx.): 9\n  50.00%  a  [.] f\n",
    "-D option": b"\n0x2f8@perf.data [0x28]: event: 9\n.\n. ... raw event: size 40 bytes\n"
                 + b"p 1 5.0: cycles:\n\t10 f (/a)\n\t20 main (/a)\n\n" * 3,
    "gperftools": bytes(8) + b"\3" + bytes(31),
    "legacy pprof profile": b"--- mutex:\ncycles/second=1000\n30 2 @ 0x401000 0x402000\n",
    "heaptrack": b"v 10400 3\nX ./app\nI 1000 5e0a1\n" + b"a 48 1\n+ 0\n- 0\n" * 50,
    "ftrace": b"# tracer: nop\n  bash-12 [000] d... 5.000001: sched_switch: a=1\n",
}


@pytest.mark.parametrize("name", FOREIGN)
def test_other_formats_are_refused_by_name(cairn, folder, name):
    (folder / "file").write_bytes(FOREIGN[name])
    assert name in cairn.refusal("report", "file")


@pytest.mark.parametrize("text", [
    "Dear reader,\nthis letter was written in 1999\nand holds no stacks.\n",
    "Time Report\n\n" + "  step      Main   Demo.hs:3:1   1   0.5   4096\n" * 40,
    "t 401a 1\nt 4f2b 2\na 48 1\n+ 0\n+ a\n- 0\n" * 40,
    "name,age\n" + "Ada,36\n" * 9,
    "int main(void)\n{\n" + "    a = 1; b = a + 2\n" * 9 + "}\n",
    '{\n' + '  "key": 1,\n' * 9 + '  "last": 2\n}\n',
    '{"raw": [\n' + "1234,\n" * 9 + "1]}\n",
    '{"script": "a;b;c 1", "meta": {}, "nodes": [1], "profiles": []}',
], ids=["letter", "report", "log", "CSV", "source", "JSON", "JSON of numbers", "JSON of code"])
def test_other_text_with_numbers_is_no_profile(cairn, text):
    refusal = cairn.refusal("report", "-", input=text)
    assert "unknown format" in refusal and "damaged" not in refusal


def test_a_program_is_refused_by_name(cairn):
    assert "an ELF file" in cairn.refusal("report", BUILD / "cairn")


@pytest.mark.parametrize("name", ["callgrind", "SVG"])
def test_exports_that_are_not_read_back_are_refused_by_name(cairn, name):
    cairn.run("export", "-f", name.lower(), "-o", "file", "-", input=FOLDED)
    assert name in cairn.refusal("report", "file")


def test_a_stack_that_starts_like_a_comment_is_not_dropped_in_silence(cairn):
    result = cairn.run("export", "-", input=FOLDED + "#1 pool;main 5\n#----\n")
    assert result.stdout == FOLDED and "skipped 1 line" in result.stderr
