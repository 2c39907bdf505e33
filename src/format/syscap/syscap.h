/* The `write` and `stream` of format_syscap. */
#pragma once

#include "format/format.h"

bool syscap_write(const struct profile *profile, struct output *out,
                  const struct write_options *options, struct error *err);
bool syscap_stream(struct input *input, struct output *out, const struct read_options *options,
                   struct error *err);
