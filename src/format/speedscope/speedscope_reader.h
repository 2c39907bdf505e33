/* The `recognize` and `read` of format_speedscope. */
#pragma once

#include "format/format.h"

enum match speedscope_recognize(struct cursor head, const struct read_options *options);
bool speedscope_read(struct profile *profile, struct input *input,
                     const struct read_options *options, struct error *err);
