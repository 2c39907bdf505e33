"""Writes a seed for the target `cpython`: what a walk reads of one of this process's own threads.
It finds the frames only in 3.11."""
import ctypes
import struct
import sys
import threading
import types

ROW_OF_3_11, FRAMES, MEMORY = 2, 0x100, 0x101
EVAL_LOOP, STACK = 0x1000, 0x7000
SOURCE = b"class A:\n    @b\n    async def f(a='''\n'''):\n        return (\n lambda: 0) # \\\n"


def word(address):
    return ctypes.c_uint64.from_address(address).value


def address_of(name):
    return ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, name))


def pieces(thread):
    """Addresses and sizes."""
    yield address_of("_PyRuntime"), 64
    yield id(thread) - 32, 48
    yield id(type(thread)) + 168, 8
    yield word(id(thread) - 32), 128
    yield id(type(thread)) + 872, 8
    yield word(id(type(thread)) + 872), 320
    objects, frame = ["_name", thread.name], sys._getframe(1)
    while frame:
        objects += frame.f_code, frame.f_code.co_filename, frame.f_code.co_linetable
        objects.append(getattr(frame.f_code, "co_qualname", ""))
        frame = frame.f_back
    yield from ((id(each), type(each).__sizeof__(each)) for each in objects)


def frames_of(state, cframe, frame):
    yield word(state + 16), 32
    yield state, 184
    yield cframe, 16
    while frame:
        yield frame, 80
        frame = word(frame + 48)


def dump():
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_uint64
    data, state = b"", ctypes.pythonapi.PyThreadState_Get()
    if sys.version_info[:2] == (3, 11):
        frames = frames_of(state, word(state + 56), word(id(sys._getframe()) + 24))
        # At the first look, the thread is in the caller.
        data += struct.pack("<IIQ2Q", MEMORY, 24, word(state + 56), 0,
                            word(word(id(sys._getframe()) + 24) + 48))
        for address, size in [*pieces(threading.current_thread()), *frames]:
            content = bytes((ctypes.c_char * size).from_address(address))  # in no other frame
            data += struct.pack("<IIQ", MEMORY, 8 + size, address) + content
    code = id(dump.__code__)
    data += struct.pack("<IIQ4I", FRAMES, 24, code, 1, 1, 2, 1)
    head = struct.pack("<B3QBQ", ROW_OF_3_11, address_of("_PyRuntime"), id(types.CodeType),
                       threading.get_ident(), 0, code + 200)
    # Two more calls of the eval loop, which hold a place in their bytecode.
    head += struct.pack("<8Q", STACK + 24, EVAL_LOOP + 8, id(threading.Thread.run.__code__) + 200,
                        STACK + 48, EVAL_LOOP + 8, code + 200, 0, 0)
    sys.stdout.buffer.write(b"\n--PART--\n".join([head, data, SOURCE]))


threading.Thread(target=dump, name="größe").start()
