/* From paths to one finalized profile. */
#pragma once

#include "format/format.h"

/* Reads a stream of any format. */
struct profile *profile_load_input(struct input *input, const struct read_options *options,
                                   struct error *err);

/* Merges one or more paths. "-" is standard input, and a folder stands for the .cairn files in it.
 */
struct profile *profile_load(const char *const *paths, size_t count,
                             const struct read_options *options, struct error *err);

bool path_is_folder(const char *path);
