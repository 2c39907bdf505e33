/* The instructions with which a Cortex-R or Cortex-A leaves an exception's handler, and hardware
 * breakpoints on them. */
#pragma once

#include "record/gdb/image/memory_map.h"
#include "record/gdb/remote/rsp_client.h"

/* Set `client`; the rest starts as zeros. */
struct exception_returns {
    struct rsp_client *client;
    VECTOR(struct exception_return {
        uint64_t address;
        bool is_thumb;
    }) places;
    bool is_armed;
};

/* Other processors have none. False when memory runs out. */
bool exception_returns_find(struct exception_returns *returns, const struct memory_map *image);
void exception_returns_fini(struct exception_returns *returns);

bool exception_returns_contain(const struct exception_returns *returns, uint64_t address);

/* These need a halted target. If it has too few breakpoints for all places, they are forgotten. */
bool exception_returns_arm(struct exception_returns *returns);
void exception_returns_disarm(struct exception_returns *returns);
