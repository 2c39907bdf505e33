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

/* If `path` is a folder of profiles that are no intervals, fills an empty pool with their paths. */
bool profile_list_runs(struct string_pool *paths, const char *path, struct error *err);

bool path_is_folder(const char *path);
