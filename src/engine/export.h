/* From a profile, or from paths, to a file in any format. */
#pragma once

#include "engine/open.h"
#include "format/html/html.h"

/* Writes what may be shared of a profile to `path`. Unless `inputs` is NULL, it first checks that
 * doing so harms neither those files nor what the profile names. */
bool engine_export(const struct profile *profile, const struct format *format, const char *path,
                   const struct file_set *inputs, const struct write_options *options,
                   struct error *err);

/* Whether the format needs the heap's whole history, and not its totals. `is_whole` if nothing was
 * selected. */
bool engine_exports_heap_history(const struct format *format, bool is_whole);

/* Opens the paths and writes them to `out`, which the caller commits. With one input and nothing
 * selected, a format may pass to itself as a stream. */
bool engine_convert(struct word_list paths, struct open_options reading,
                    const struct format *format, struct output *out,
                    const struct write_options *options, struct error *err);

/* A page that holds everything, and is closed to other users. */
bool engine_write_private_page(const struct profile *profile, const char *path,
                               const struct write_options *options, struct error *err);

bool engine_write_diff_page(const struct html_diff *diff, const char *path,
                            const struct write_options *options, struct error *err);
