/* What somebody may have meant by a name that is not known. */
#pragma once

/* The best comes first. Case plays no part. */
enum nearness {
    NEAR_SLIP,     /* at most one character is wrong, missing or spare */
    NEAR_PART,     /* the name holds what was typed */
    NEAR_SPELLING, /* about a quarter of the characters differ */
    NEAR_NOT,
};

enum nearness suggest_nearness(const char *typed, const char *name);
