/* A page profile's long tables as JavaScript's typed arrays: `Columns` in web/src/data/schema.ts.
 */
#pragma once

#include "base/buffer.h"
#include "io/json.h"
#include "profile/profile.h"

/* Appends the arrays, gzipped, to `block`, and the member "columns", which says where each is, to
 * `json`. */
bool html_write_columns(const struct profile *page, struct buffer *block, struct json *json,
                        struct error *err);
