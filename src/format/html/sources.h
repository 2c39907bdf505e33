/* Source text for a page: only the lines near samples, so that it gives away little else. */
#pragma once

#include "format/format.h"
#include "io/json.h"

/* Writes the member "sources" of an object that is open: see web/src/data/schema.ts. */
bool html_write_sources(const struct profile *profile, const struct profile *page,
                        struct json *json, const struct write_options *options, struct error *err);
