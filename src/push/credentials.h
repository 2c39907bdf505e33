/* The credentials and the tenant. No message of these functions holds any part of one. */
#pragma once

#include "base/error.h"

enum secret { SECRET_USER, SECRET_PASSWORD, SECRET_TOKEN, SECRET_TENANT, SECRET_COUNT };

/* All zeros is none. */
struct secrets {
    char *values[SECRET_COUNT]; /* NULL or not empty */
};

void secrets_fini(struct secrets *secrets);

/* Moves them out of the environment, so that neither a child nor /proc shows them. Call it before
 * there are threads. */
bool secrets_take_environment(struct secrets *secrets, struct error *err);

/* Fills `secrets`, which starts as all zeros, from `given` and then from the NAME=VALUE lines of a
 * file, if `path` is not NULL. What passes can stand in a header. */
bool secrets_init(struct secrets *secrets, const struct secrets *given, const char *path,
                  struct error *err);
