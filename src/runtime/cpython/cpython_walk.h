/*
 * The walk along a thread's Python frames, which both BPF and user space compile. For the
 * verifier's sake, no step has a loop that the target's memory controls, and all state is in one
 * struct.
 */
#pragma once

#include "runtime/cpython/cpython_layout.h"
#include "unwind/mix_word.h"

#define CPYTHON_STEP static inline __attribute__((always_inline))

/* The start of an object. Any offset of 8 bits lies within it. */
struct cpython_object {
    __u64 words[32];
};

/* The including file defines it. Bytes that it cannot read become zeros. False if it read none. */
CPYTHON_STEP int cpython_read(void *memory, void *to, __u64 size, __u64 address);

enum { CPYTHON_HASHED_FILES = 16 };

struct cpython_walk {
    struct cpython_plan plan;
    __u64 anchor;                        /* an address in the thread's `struct pthread` */
    __u64 next_interpreter, next_thread; /* the states that are still to be looked at */
    __u64 has_several_interpreters;
    __u64 thread;        /* the state that the frames come from; 0 until one is found */
    __u64 frame_address; /* of the next frame; or 0 */
    __u64 code_address;  /* of `code`; 0 if that is none */
    __u64 bytecode;      /* where the last frame's lies, from 3.11 on */
    struct cpython_hashed {
        __u64 address, hash;
    } files[CPYTHON_HASHED_FILES];
    struct cpython_stamp stamp; /* of `code` */
    struct cpython_object object, code, string;
};

/* How much is read of each. An old one is from before 3.11. */
enum {
    CPYTHON_THREAD_BYTES = 184,
    CPYTHON_FRAME_BYTES = 80,
    CPYTHON_OLD_FRAME_BYTES = 112,
    CPYTHON_OLD_CODE_BYTES = 128,
    CPYTHON_STRING_BYTES = 192,
};

enum { CPYTHON_TAG_BITS = 7, CPYTHON_OWNED_BY_GENERATOR = 1, CPYTHON_OWNED_BY_C = 3 };

CPYTHON_STEP __u64 cpython_field(const struct cpython_object *object, __u8 offset)
{
    return object->words[offset / 8] >> offset % 8 * 8;
}

/* 0 if it cannot be read. */
CPYTHON_STEP __u64 cpython_word(void *memory, __u64 address)
{
    __u64 word = 0;
    cpython_read(memory, &word, sizeof word, address);
    return word;
}

/* Threads. */

/* Set `plan` first. */
CPYTHON_STEP void cpython_begin(struct cpython_walk *walk, void *memory, __u64 anchor)
{
    __u64 *interpreters = walk->object.words;
    cpython_read(memory, interpreters, 2 * sizeof(__u64),
                 walk->plan.runtime + walk->plan.layout.interpreter.first);
    walk->next_interpreter = interpreters[0];
    walk->has_several_interpreters = interpreters[0] ^ interpreters[1];
    walk->anchor = anchor;
    walk->next_thread = walk->thread = walk->frame_address = 0;
    walk->code_address = 0;
    __builtin_memset(walk->files, 0, sizeof walk->files);
}

/* If the state is the thread's own and has frames, its innermost becomes the next. */
CPYTHON_STEP void cpython_try_thread(struct cpython_walk *walk, void *memory, __u64 state)
{
    enum { MOST_PTHREAD_BYTES = 4096 };
    const struct cpython_layout *layout = &walk->plan.layout;
    cpython_read(memory, &walk->object, CPYTHON_THREAD_BYTES, state);
    walk->next_thread = cpython_field(&walk->object, layout->thread.next);
    if (walk->anchor - cpython_field(&walk->object, layout->thread.id) >= MOST_PTHREAD_BYTES)
        return;
    walk->frame_address = cpython_field(&walk->object, layout->thread.frame);
    if (layout->minor == 11 || layout->minor == 12)
        walk->frame_address =
            cpython_word(memory, walk->frame_address + layout->thread.cframe_frame);
    if (walk->frame_address) {
        walk->thread = state;
        walk->next_thread = 0;
    }
}

/* Saves the search, if the thread still has the state that an earlier walk found. */
CPYTHON_STEP void cpython_try_hint(struct cpython_walk *walk, void *memory, __u64 state)
{
    if (!state || walk->has_several_interpreters)
        return;
    cpython_try_thread(walk, memory, state);
    walk->next_thread = 0;
    if (walk->frame_address)
        walk->next_interpreter = 0;
}

/* One step of the search for more frames; false at its end. A thread may have frames in several
 * interpreters. The newest is listed first, and is taken to be the innermost. */
CPYTHON_STEP int cpython_search(struct cpython_walk *walk, void *memory)
{
    const struct cpython_layout *layout = &walk->plan.layout;
    __u64 interpreter = walk->next_interpreter;
    if (walk->next_thread) {
        cpython_try_thread(walk, memory, walk->next_thread);
        return 1;
    }
    if (!interpreter)
        return 0;
    walk->next_thread = cpython_word(memory, interpreter + layout->interpreter.threads);
    walk->next_interpreter = cpython_word(memory, interpreter + layout->interpreter.next);
    return 1;
}

/* Strings and bytes. */

struct cpython_text {
    __u64 start, size; /* in bytes, from the object's address; a start of 0 is no string */
    __u64 width;       /* of a character */
};

CPYTHON_STEP struct cpython_text cpython_text_of(const struct cpython_layout *layout,
                                                 const struct cpython_object *string)
{
    enum { LENGTH_AND_HASH = 16, WIDTH = 7, COMPACT = 8, ASCII = 16 };
    __u64 state = cpython_field(string, layout->object.header + LENGTH_AND_HASH) >>
                  layout->object.string_kind_shift % 32;
    __u64 start = state & ASCII ? layout->object.ascii_text : layout->object.wide_text;
    return (struct cpython_text){state & COMPACT ? start : 0,
                                 cpython_field(string, layout->object.header) * (state & WIDTH),
                                 state & WIDTH};
}

/* Of a bytes object. */
CPYTHON_STEP struct cpython_text cpython_bytes_at(const struct cpython_layout *layout, void *memory,
                                                  __u64 address)
{
    enum { SIZE_AND_HASH = 16 };
    return (struct cpython_text){layout->object.header + SIZE_AND_HASH,
                                 cpython_word(memory, address + layout->object.header), 1};
}

/* Into `string`. It may end sooner, and its page with it. Gives how many bytes were read. */
CPYTHON_STEP __u64 cpython_read_string_start(struct cpython_walk *walk, void *memory, __u64 address)
{
    enum { PAGE_BYTES = 4096 };
    __u8 size = (__u8)-address;
    if (cpython_read(memory, &walk->string, CPYTHON_STRING_BYTES, address))
        return CPYTHON_STRING_BYTES;
    return -address % PAGE_BYTES < CPYTHON_STRING_BYTES &&
                   cpython_read(memory, &walk->string, size, address)
               ? size
               : 0;
}

/* Of its length and its first characters. 0 if it cannot be read. */
static __attribute__((noinline, unused)) __u64 cpython_hash_string(struct cpython_walk *walk,
                                                                   void *memory, __u64 address)
{
    __u64 read = cpython_read_string_start(walk, memory, address);
    struct cpython_text text = cpython_text_of(&walk->plan.layout, &walk->string);
    __u64 end = text.start + text.size, hash = text.size;
    if (!text.start || (read < end && read < CPYTHON_STRING_BYTES))
        return 0;
    for (__u64 word = 0; word < CPYTHON_STRING_BYTES / 8; word++) {
        __u64 offset = text.start + 8 * word;
        __asm__("" : "+r"(offset)); /* or Linux 6.12's verifier loses track of its bound */
        if (offset >= end || offset >= CPYTHON_STRING_BYTES)
            break;
        __u64 surplus_bits = offset + 8 > end ? (offset + 8 - end) * 8 : 0;
        hash = mix_word(hash, walk->string.words[offset / 8] << surplus_bits);
    }
    return hash | 1;
}

/* Code objects. */

CPYTHON_STEP __u8 cpython_code_bytes(const struct cpython_layout *layout)
{
    return layout->minor >= 11 ? layout->code.bytecode : CPYTHON_OLD_CODE_BYTES;
}

/* Before 3.12 code has no serial number, and a new one often gets not only the address of one that
 * was freed, but those of its strings too. */
CPYTHON_STEP __u32 cpython_stamp_text(struct cpython_walk *walk, void *memory)
{
    const struct cpython_layout *layout = &walk->plan.layout;
    __u64 file = cpython_field(&walk->code, layout->code.file);
    struct cpython_hashed *known = &walk->files[(mix_word(0, file) >> 32) % CPYTHON_HASHED_FILES];
    if (known->address != file)
        *known = (struct cpython_hashed){file, cpython_hash_string(walk, memory, file)};
    __u64 name = cpython_hash_string(walk, memory, cpython_field(&walk->code, layout->code.name));
    return name && known->hash ? (__u32)(mix_word(name, known->hash) >> 32) | 1 : 0;
}

/* A program that uses PyCode_Type may have made the loader copy it out of libpython. */
CPYTHON_STEP int cpython_is_code_type(struct cpython_walk *walk, void *memory, __u64 type)
{
    __u64 name_offset = walk->plan.layout.object.header + sizeof(__u64);
    if (type == walk->plan.code_type)
        return 1;
    __u64 name = cpython_word(memory, type + name_offset);
    if (!name || name != cpython_word(memory, walk->plan.code_type + name_offset))
        return 0;
    walk->plan.code_type = type;
    return 1;
}

/* Sets `code` and `stamp`. False if no code object is there. */
CPYTHON_STEP int cpython_read_code(struct cpython_walk *walk, void *memory, __u64 address)
{
    const struct cpython_layout *layout = &walk->plan.layout;
    const struct cpython_object *code = &walk->code;
    walk->code_address = 0;
    cpython_read(memory, &walk->code, cpython_code_bytes(layout), address);
    if (!cpython_is_code_type(walk, memory, cpython_field(code, layout->object.header - 8)))
        return 0;
    __u64 serial = layout->code.version ? (__u32)cpython_field(code, layout->code.version) : 0;
    __u64 hash = mix_word(0, serial << 32 | (__u32)cpython_field(code, layout->code.first_line));
    hash = mix_word(hash, cpython_field(code, layout->object.header));
    hash = mix_word(hash, cpython_field(code, layout->code.name));
    hash = mix_word(hash, cpython_field(code, layout->code.file));
    walk->stamp.of_header = mix_word(hash, cpython_field(code, layout->code.lines)) >> 32;
    walk->stamp.of_text = serial ? 0 : cpython_stamp_text(walk, memory);
    walk->code_address = address;
    return 1;
}

/* Frames. */

/* From 3.11 on, a frame points into its code object, or into its thread's copy of the bytecode.
 * False if it does not. */
CPYTHON_STEP int cpython_place_frame(struct cpython_walk *walk, void *memory, __u8 owner,
                                     struct cpython_frame *frame)
{
    const struct cpython_layout *layout = &walk->plan.layout;
    const struct cpython_object *object = &walk->object, *code = &walk->code;
    __u64 copy = layout->code.copies ? (__u32)cpython_field(object, layout->frame.copy_index) : 0;
    walk->bytecode = walk->code_address + layout->code.bytecode;
    if (copy) /* they follow their count */
        walk->bytecode =
            cpython_word(memory, cpython_field(code, layout->code.copies) + 8 * (1 + copy));
    __s64 offset = (__s64)(cpython_field(object, layout->frame.instruction) - walk->bytecode);
    __s64 start = 2 * (__s64)(__u32)cpython_field(code, layout->code.first_traceable);
    frame->offset = offset < 0 ? 0 : (__u32)offset;
    if (offset < start && owner != CPYTHON_OWNED_BY_GENERATOR)
        frame->flags |= CPYTHON_HIDDEN;
    return ((__u64)offset + 2) / 2 <= cpython_field(code, layout->object.header);
}

/* False if `object` is no frame. */
CPYTHON_STEP int cpython_decode_frame(struct cpython_walk *walk, void *memory,
                                      struct cpython_frame *frame)
{
    const struct cpython_layout *layout = &walk->plan.layout;
    const struct cpython_object *object = &walk->object;
    __u8 owner = (__u8)cpython_field(object, layout->frame.owner);
    if (layout->minor >= 12 && owner >= CPYTHON_OWNED_BY_C) {
        *frame = (struct cpython_frame){.flags = CPYTHON_ENTRY | CPYTHON_HIDDEN};
        return owner <= CPYTHON_OWNED_BY_C + 1;
    }
    __u64 code = cpython_field(object, layout->frame.code) & ~(__u64)CPYTHON_TAG_BITS;
    if (!code || (code != walk->code_address && !cpython_read_code(walk, memory, code)))
        return 0;
    *frame = (struct cpython_frame){.code = code, .stamp = walk->stamp};
    if (layout->minor >= 11) {
        if (layout->minor == 11)
            frame->flags = cpython_field(object, layout->frame.is_entry) & CPYTHON_ENTRY;
        return cpython_place_frame(walk, memory, owner, frame);
    }
    __s32 last = (__s32)cpython_field(object, layout->frame.instruction);
    frame->offset = last < 0 ? 0 : (__u32)last << (layout->minor == 10);
    frame->flags = CPYTHON_ENTRY;
    return 1;
}

CPYTHON_STEP __u8 cpython_frame_bytes(const struct cpython_layout *layout)
{
    return layout->minor >= 11 ? CPYTHON_FRAME_BYTES : CPYTHON_OLD_FRAME_BYTES;
}

/* Takes the frame at `frame_address`, which has been read into `object`, and goes on to its caller.
 */
CPYTHON_STEP void cpython_take_frame(struct cpython_walk *walk, void *memory,
                                     struct cpython_frame *frame)
{
    walk->frame_address = cpython_field(&walk->object, walk->plan.layout.frame.previous);
    if (cpython_decode_frame(walk, memory, frame))
        return;
    *frame = (struct cpython_frame){.flags = CPYTHON_TORN};
    walk->frame_address = walk->next_interpreter = 0;
}
