/* Gives a walk the words that it asks for, from a halted target's RAM, in few requests. */
#pragma once

#include "record/gdb/memory_map.h"
#include "record/gdb/rsp_client.h"
#include "unwind/frame/memory.h"

enum { LARGEST_STACK_BLOCK = 1024 };

/* Set the first three members; the rest start as zeros. */
struct stack_reader {
    struct rsp_client *client;
    const struct memory_map *image;
    const struct monitor *monitor;
    bool told_of_refusal;
    unsigned blocks_read; /* in this walk */
    struct address_span held;
    uint8_t block[LARGEST_STACK_BLOCK];
};

/* The memory for one walk. */
struct stack_memory stack_reader_begin(struct stack_reader *reader);
