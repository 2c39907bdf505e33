/* The credentials and the tenant. No message of these functions holds any part of one. */
#pragma once

#include "push/pairs.h"

enum secret {
    SECRET_USER,
    SECRET_PASSWORD,
    SECRET_TOKEN,
    SECRET_TENANT,
    SECRET_HEADERS,
    SECRET_COUNT
};

#define HEADER_TENANT "X-Scope-OrgID"

/* All zeros is none. */
struct credentials {
    char *values[SECRET_COUNT]; /* NULL or not empty */
    struct pairs headers;       /* credentials_init() parses them */
};

void credentials_fini(struct credentials *secrets);

/* NULL or "" is none. */
bool credentials_set(struct credentials *secrets, enum secret which, const char *value,
                     struct error *err);

/* Moves Cairn's own variables out of the environment, so that neither a child nor /proc shows them.
 * Call it before there are threads. */
bool credentials_take_environment(struct credentials *secrets, struct error *err);

/* Fills `secrets`, which starts as all zeros, from `given` and then from the NAME=VALUE lines of a
 * file, if `path` is not NULL. What passes can stand in a header. */
bool credentials_init(struct credentials *secrets, const struct credentials *given,
                      const char *path, struct error *err);
