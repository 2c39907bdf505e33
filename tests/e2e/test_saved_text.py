"""Text as people really save it, and files of formats that Cairn does not read."""
import bz2
import codecs
import gzip
import io
import lzma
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
    "UTF-16 without mark": lambda text: text.encode("utf-16-le"),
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
    "xz": lzma.compress(FOLDED.encode()),
    "bzip2": bz2.compress(FOLDED.encode()),
    "zstd": b"\x28\xb5\x2f\xfd\0\0",
    "zip": zipped(),
    "tar": tarred(),
    "JFR": b"FLR\0\0\2\0\1",
    "Chrome trace": b'[\n  {"ph": "X", "name": "a;b", "ts": 1\n}]',
    "Node.js": '{"nodes": [{"id": 1, "callFrame": {}}]}'.encode("utf-16"),
    "HTML": b"<!DOCTYPE html>\n<p>a;b 1\n",
    "legacy pprof heap": b"heap profile: 1: 2 [3: 4] @ heap/524288\n",
    "perf report": b"# Samples: 9\n# Event count (approx.): 9\n  50.00%  a  [.] f\n",
    "-D option": b"\n0x2f8@perf.data [0x28]: event: 9\n.\n. ... raw event: size 40 bytes\n"
                 + b"p 1 5.0: cycles:\n\t10 f (/a)\n\t20 main (/a)\n\n" * 3,
    "bpftrace": b"Attaching 1 probe...\n\n@[\n    f+12\n    main+3\n]: 5\n",
    "DTrace": b"CPU     ID     FUNCTION:NAME\n\n    a`f+0x1\n    a`main+0x2\n      5\n",
    "ftrace": b"# tracer: nop\n  bash-12 [000] d... 5.000001: sched_switch: a=1\n",
    "not a profile": b"Dear reader,\nthis letter was written in 1999\nand holds no stacks.\n",
}


@pytest.mark.parametrize("name", FOREIGN)
def test_other_formats_are_refused_by_name(cairn, folder, name):
    (folder / "file").write_bytes(FOREIGN[name])
    assert name in cairn.refusal("report", "file")


def test_a_program_is_refused_by_name(cairn):
    assert "an ELF file" in cairn.refusal("report", BUILD / "cairn")


@pytest.mark.parametrize("name", ["speedscope", "Firefox", "callgrind", "SVG"])
def test_exports_that_are_not_read_back_are_refused_by_name(cairn, name):
    cairn.run("export", "-f", name.lower(), "-o", "file", "-", input=FOLDED)
    assert name in cairn.refusal("report", "file")


def test_a_stack_that_starts_like_a_comment_is_not_dropped_in_silence(cairn):
    result = cairn.run("export", "-", input=FOLDED + "#1 pool;main 5\n#----\n")
    assert result.stdout == FOLDED and "skipped 1 line" in result.stderr
