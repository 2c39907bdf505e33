/* An outline's long tables as JavaScript's typed arrays: `Columns` in web/src/data/schema.ts. */
#pragma once

#include "base/json.h"
#include "profile/profile.h"

/* Writes the arrays to `out`, and the member "columns", which says where each is, to `json`. */
bool html_write_columns(const struct profile *outline, struct output *out, struct json *json,
                        struct error *err);
