/* The lists of OpenTelemetry's variables: "KEY=VALUE,KEY=VALUE", with %XX for any byte of a value.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct pair {
    const char *key, *value;
};

/* All zeros is empty. */
struct pairs {
    VECTOR(struct pair) list;
    char *text;
};

void pairs_fini(struct pairs *pairs);

/* Fills `pairs`, which starts as all zeros. A refusal names the variable, and none of its text. */
bool pairs_parse(struct pairs *pairs, const char *variable, const char *text, struct error *err);

/* The value of the first key that differs at most in case; or NULL. */
const char *pairs_find(const struct pairs *pairs, const char *key);
