/* An OTLP profile holds one type of value. These are the types of a recording, under the names that
 * OpenTelemetry's own profiler and Grafana use. */
#pragma once

#include "query/value_table.h"

/* The texts are borrowed from the profile or the table. */
struct sample_type {
    size_t column;
    const char *name, *unit;
    const char *period_name, *period_unit;
    int64_t period; /* 0 if there is none */
};

struct sample_types {
    VECTOR(struct sample_type) list; /* the one to show by default comes first */
};

/* Fills `types`, which starts as all zeros. False when memory runs out. */
bool sample_types_init(struct sample_types *types, const struct profile *profile,
                       const struct value_table *table);
void sample_types_fini(struct sample_types *types);
