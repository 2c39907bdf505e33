/* Where a version of CPython keeps what Cairn reads, and what a capture holds. BPF includes it. */
#pragma once

#include <linux/types.h>

/* Offsets in bytes, for 64-bit builds. A member that a version lacks is 0. */
struct cpython_layout {
    __u8 minor, is_free_threaded;
    struct {
        __u16 first; /* in _PyRuntime; the main interpreter's address follows it */
        __u16 next, threads;
    } interpreter;
    struct {
        __u8 next, id, frame;
        __u8 cframe_frame; /* in 3.11 and 3.12, `frame` leads to a _PyCFrame */
    } thread;
    struct {
        __u8 previous, code, instruction;
        __u16 locals;
        __u8 owner, is_entry, copy_index;
    } frame;
    struct {
        __u8 name, file, first_line, lines;
        __u8 bytecode; /* before 3.11, a pointer to a bytes object */
        __u8 first_traceable, version;
        __u8 copies; /* of the bytecode, one for each thread */
    } code;
    struct {
        __u8 header; /* its last word is the type, and a size or a length follows it */
        __u8 ascii_text, wide_text, string_kind_shift;
        __u16 type_flags, type_dict_offset, type_shared_keys, dict_keys;
    } object;
};

/* All that a walk needs to know of a process. */
struct cpython_plan {
    __u64 runtime;   /* the address of _PyRuntime */
    __u64 code_type; /* and of PyCode_Type */
    struct cpython_layout layout;
};

/* The types of the chunks in a sample's runtime data. */
enum {
    CPYTHON_FRAMES = 0x100, /* of struct cpython_frame, innermost first; several are one list */
    CPYTHON_MEMORY,         /* an address, and the bytes there: part of a code object that is new */
};

enum cpython_frame_flag {
    CPYTHON_ENTRY = 1,  /* the outermost of those that one call of the eval loop runs */
    CPYTHON_HIDDEN = 2, /* Python does not show it: a shim, or a frame that has not started */
    CPYTHON_TORN = 4,   /* it was no frame, and stands for all that lies further out */
};

/* What tells a code object from any other that has had its address. */
struct cpython_stamp {
    __u32 of_header;
    __u32 of_text; /* of its name and file; 0 if they were not read */
};

struct cpython_frame {
    __u64 code; /* its address; 0 if it has none */
    struct cpython_stamp stamp;
    __u32 offset; /* of the instruction, in bytes */
    __u32 flags;  /* enum cpython_frame_flag */
};

/* Of frames and thread states together, in one walk. */
enum { CPYTHON_MOST_STEPS = 32768 };
