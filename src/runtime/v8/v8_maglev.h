/*
 * Maglev's code has no source position table. But each of its calls and checks has an exit to the
 * deoptimizer, whose position is in the code's relocation information. So those instructions have
 * known positions, and what lies between two of them is put into the function that holds both.
 */
#pragma once

#include "runtime/v8/v8_positions.h"

struct v8_maglev_code {
    struct cursor instructions; /* and the safepoint table, which follows them */
    uint32_t size, exits_offset;
    struct cursor relocations, inlinings;
};

/* Fills `positions`, which is empty. False if the code does not have them. */
bool v8_maglev_positions(struct v8_positions *positions, const struct v8_version *version,
                         const struct v8_maglev_code *code);
