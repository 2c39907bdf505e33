/* What each protocol makes of an interval. */
#pragma once

#include "push/encode.h"

struct interval {
    struct profile *profile; /* a copy for sharing, which these may change */
    const struct owners *owners;
    const struct encode_options *options;
};

/* A request for each service and type. */
bool pyroscope_encode(const struct interval *interval, struct requests *requests,
                      struct error *err);

/* One request for all, which a Collector takes or refuses whole. */
bool otlp_encode_interval(const struct interval *interval, struct requests *requests,
                          struct error *err);
