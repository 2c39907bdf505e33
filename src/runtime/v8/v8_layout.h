/* Where one build of V8 keeps things. An object's offsets count from its start, without the tag. */
#pragma once

#include "unwind/frame/unwind_source.h"

struct binary;

/* What the v8dbg_* constants do not tell. */
struct v8_version {
    int32_t major, minor;
    int32_t page_metadata; /* 0 if the page's header itself names the heap */
    int32_t page_heap;
    int32_t heap_old_space; /* the allocator's, which lies shortly before the next two */
    int32_t heap_gc_state, heap_major_gcs;
    int32_t frame_feedback; /* from the frame pointer */
    int32_t bytecode_positions;
    int32_t code_data; /* its deoptimization data; for Sparkplug, its bytecode */
    int32_t code_positions;
    int32_t code_stream;     /* 0 if the Code object itself holds the instructions */
    int32_t safepoint_count; /* in the header of Maglev's table */
    int32_t script_url;
    int32_t scope_flags;
    int32_t scope_start; /* 0 if the start position follows the names */
};

enum { V8_OPERAND_SCALES = 3, V8_MOST_BYTECODES = 256 };

struct v8_layout {
    struct v8_version version;
    struct {
        int32_t marker, function, bytecode, bytecode_offset; /* from the frame pointer */
        int32_t bytecode_register, offset_register;
        int32_t regexp_type; /* 0 if such frames have no marker */
    } frame;
    struct {
        int32_t bytecode, code, stream, interpreter_data, shared, scope, script, debug_info;
        int32_t oddball, first_nonstring;
    } type;
    int32_t word_size_log2, map_type, array_length, array_items, bytecode_start;
    int32_t function_shared, shared_name, shared_script, script_source, script_name;
    int32_t scope_local_count_index, scope_locals_index;
    struct {
        int32_t flags, size, kind_mask, baseline_kind, stream_header;
        int32_t literals_index, inlinings_index; /* in its deoptimization data */
    } code;
    struct {
        int32_t length, characters, first, second, parent, slice_offset, actual, resource;
    } string;

    /* By operand scale, then by bytecode. Without them Sparkplug's code has no lines. */
    uint8_t bytecode_sizes[V8_OPERAND_SCALES * V8_MOST_BYTECODES];
    size_t bytecode_count;
    struct unwind_range text; /* ELF addresses of all the file's code */
};

/* Whether the file exports V8's constants. */
bool v8_is_in(struct binary *binary);

/* False for a build that Cairn cannot read. The version's numbers are set if the file has them. */
bool v8_layout_read(struct v8_layout *layout, struct binary *binary);
