/* Whether another user could read a file, judged by owners and modes. */
#pragma once

#include <sys/types.h>

#include "elf/binary.h"

/* Owns nothing, and is in no group. */
#define ANY_USER ((uid_t)-1)

/* `real_path` is absolute and has no links. */
bool user_could_read(uid_t user, const char *real_path);

/* Who could have written what a binary's debug information says. */
struct debug_owners {
    uid_t of_code, of_debug_file;
};

struct debug_owners binary_debug_owners(struct binary *binary);

static inline bool owners_could_read(struct debug_owners owners, const char *real_path)
{
    return user_could_read(owners.of_code, real_path) &&
           (owners.of_debug_file == owners.of_code ||
            user_could_read(owners.of_debug_file, real_path));
}
