/* Folded stacks: lines of `process;outermost;...;innermost WEIGHT`. */
#pragma once

#include "format/format.h"

#define SUFFIX_KERNEL "_[k]"
#define SUFFIX_INLINED "_[i]"
#define SUFFIX_JIT "_[j]"

enum match folded_recognize(struct cursor head, const struct read_options *options);
bool folded_read(struct profile *profile, struct input *input, const struct read_options *options,
                 struct error *err);
bool folded_write(const struct profile *profile, struct output *out,
                  const struct write_options *options, struct error *err);
