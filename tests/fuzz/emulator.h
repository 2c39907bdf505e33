/*
 * A GDB server that answers as QEMU does, for a target whose state is what the input makes of it.
 * That is a series of changes, each a place of 16 bits and a word of 32. A place is an offset in
 * RAM, or a register. The firmware's initialised data is the rest of RAM.
 */
#pragma once

#include "fuzz/link.h"
#include "record/gdb/image/memory_map.h"
#include "record/gdb/remote/rsp_packet.h"

/* The core's registers come first. rtos_seeds.py follows this. */
enum {
    EMULATOR_MCYCLE = 33,
    EMULATOR_SYSTICK_RELOAD,
    EMULATOR_SYSTICK_CURRENT,
    EMULATOR_ICSR,
    EMULATOR_CLOCK_LAG_STEP,
    EMULATOR_AT_WATCHPOINT,
    EMULATOR_HALT, /* a change to it ends those of one halt */
    EMULATOR_REGISTER_COUNT,
};

/* Set the members from `image` to `changes`, and leave the rest zero. */
struct emulator {
    struct fuzz_server server;
    const struct memory_map *image;
    bool counts_instructions, has_two_cores;
    struct cursor monitor_text, changes;

    struct cursor changes_made;
    uint32_t registers[EMULATOR_REGISTER_COUNT], clock_lag;
    struct packet_decoder decoder;
    struct buffer reply;
};

/* Any address leads to it from now on. */
void emulator_start(struct emulator *emulator);
void emulator_fini(struct emulator *emulator);

/* Makes the changes up to the next halt. False if none are left. */
bool emulator_run(struct emulator *emulator);
