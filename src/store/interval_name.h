/* The names of a continuous recording's files, such as 20250301T143000.125Z_10s.cairn. They sort by
 * time and tell what a file covers, so a query for a range of time opens few files. */
#pragma once

#include "profile/detail.h"

struct interval_span {
    int64_t wall_start_ns; /* a name rounds it down to a millisecond */
    int64_t length_ns;     /* as planned: the last file of a recording is shorter */
};

static inline struct wall_range interval_span_range(struct interval_span span)
{
    return (struct wall_range){true, span.wall_start_ns,
                               add_saturating(span.wall_start_ns, span.length_ns)};
}

struct interval_name {
    char text[80];
};

struct interval_name interval_name_of(struct interval_span span);

/* False for any name that interval_name_of() does not give. */
bool interval_name_parse(const char *name, struct interval_span *span);

/* The same for the summary of a span, such as .cairn-sums-20250301T140000.000Z_3600s. Only some
 * kinds of detail have summaries. */
bool summaries_serve(enum detail detail);
struct interval_name summary_name_of(struct interval_span span, enum detail detail);

/* DETAIL_SAMPLES for a name that is no summary's. */
enum detail summary_name_parse(const char *name, struct interval_span *span);
