/* A user that a command can be run as. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"

/* All zeros before either of the two below. */
struct account {
    uid_t uid;
    gid_t gid;
    VECTOR(gid_t) groups;
    char *name, *home; /* NULL for a number that the system has no entry for */
};

/* By name or number. */
bool account_init(struct account *account, const char *user, struct error *err);

/* Whether this process is root because somebody else called sudo; and then, that user. */
bool account_sudo_was_called(void);
bool account_init_sudo_caller(struct account *account, struct error *err);

void account_fini(struct account *account);
