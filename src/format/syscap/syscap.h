/* The three jobs of the format's table entry. */
#pragma once

#include "format/format.h"

bool syscap_read(struct profile *profile, struct input *input, const struct read_options *options,
                 struct error *err);
bool syscap_write(const struct profile *profile, struct output *out,
                  const struct write_options *options, struct error *err);
bool syscap_stream(struct input *input, struct output *out, const struct read_options *options,
                   struct error *err);
