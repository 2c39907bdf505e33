/* What somebody may have meant by a name that is not known. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* The best comes first. Case plays no part. */
enum nearness {
    NEAR_SLIP,     /* at most one character is wrong, missing or spare */
    NEAR_PART,     /* the name holds what was typed */
    NEAR_SPELLING, /* about a quarter of the characters differ */
    NEAR_NOT,
};

enum nearness suggest_nearness(const char *typed, const char *name);

enum { MOST_NEAR_NAMES = 3 };

/* The nearest of the names that it is offered. Set `typed`; the rest starts as zeros. */
struct near_names {
    const char *typed;
    struct buffer list;
    unsigned count;
    enum nearness nearness;
};

void near_names_offer(struct near_names *near, const char *name);
void near_names_fini(struct near_names *near);

/* Is false: "WHAT 'TYPED'; did you mean a, b?", or without near names "WHAT 'TYPED'; HINT". */
bool near_names_fail(struct near_names *near, const char *what, const char *hint,
                     struct error *err);
