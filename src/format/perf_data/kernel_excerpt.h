/* A kernel lists some 100,000 symbols, of which a profile needs a few hundred. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* Appends the lines of `list`, in the form of /proc/kallsyms, that name the profile's kernel
 * addresses. The image is moved by `kaslr_shift`. Modules do not move with it, so then they are
 * left out. */
void kernel_excerpt(struct buffer *to, const char *list, uint64_t kaslr_shift,
                    const struct profile *profile);
