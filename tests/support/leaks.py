"""Every way in which Cairn writes for others, and a search through all layers of what it wrote."""
import base64
import re
import struct
import zlib

from support.writers import cairn_file
from support.writers.pprof_files import varint


def layers(data):
    """The bytes, and all that gzip, base 64 or the chunks of a .cairn file hide in them."""
    yield data
    if data.startswith(b"\x1f\x8b"):
        yield from layers(zlib.decompress(data, wbits=31))
    elif data.startswith(b"\x89CAIRN"):
        for kind, content in cairn_file.chunks(data):
            yield content
            if content and kind != cairn_file.STRINGS:
                rows = cairn_file.rows(content)
                yield b"".join(struct.pack("<q", value) for row in rows for value in row)
    else:
        for run in re.findall(rb"[A-Za-z0-9+/]{32,}={0,2}", data):
            if len(run) % 4 == 0:
                yield from layers(base64.b64decode(run))


def spellings(secret):
    """An address may also have been moved into its call instruction, or to its page's start."""
    if isinstance(secret, str):
        return [secret.encode()]
    return [spelling for address in (secret, secret - 1, secret & ~0xfff)
            for spelling in (b"%x" % address, b"%X" % address, b"%d" % address, varint(address),
                             struct.pack("<Q", address), struct.pack("<d", address))]


def holds(data, secret):
    return any(spelling in layer for layer in layers(data) for spelling in spellings(secret))


def formats(cairn):
    """As the program itself lists them."""
    return cairn.refusal("export", "-f", "?", status=2).split("use one of ")[1].split(", ")


def written(cairn, profile, *options, may_refuse=()):
    """What each writer makes of a profile, by its name."""
    calls = {name: ["export", "-f", name, profile] for name in formats(cairn)}
    calls |= {"view": ["view", profile], "diff": ["diff", profile, profile]}
    outputs = {}
    for name, call in calls.items():
        result = cairn.run(*call, "-o", "-", *options, text=False, status=None)
        assert (result.returncode == 0 and result.stdout) or name in may_refuse, result.stderr
        outputs[name] = result.stdout
    return outputs


def holders(outputs, secret):
    return {name for name, data in outputs.items() if holds(data, secret)}
