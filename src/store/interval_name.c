#include "store/interval_name.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/numbers.h"
#include "base/text.h"

#define TIME_LAYOUT "%Y%m%dT%H%M%S."

struct interval_name interval_name_of(struct interval_span span)
{
    struct interval_name name = {""};
    struct tm fields;
    int64_t start_ms = MAX(span.wall_start_ns, 0) / NS_PER_MS;
    time_t seconds = start_ms / 1000;
    size_t used = strftime(name.text, sizeof name.text, TIME_LAYOUT, gmtime_r(&seconds, &fields));
    int64_t length_ms = span.length_ns / NS_PER_MS + (span.length_ns % NS_PER_MS != 0);
    bool in_seconds = length_ms % 1000 == 0;
    snprintf(name.text + used, sizeof name.text - used, "%03dZ_%" PRId64 "%s.cairn",
             (int)(start_ms % 1000), in_seconds ? length_ms / 1000 : length_ms,
             in_seconds ? "s" : "ms");
    return name;
}

bool interval_name_parse(const char *name, struct interval_span *span)
{
    struct tm fields = {0};
    char *rest = strptime(name, TIME_LAYOUT, &fields);
    if (!rest)
        return false;
    int64_t fraction_ns = multiply_saturating(strtoll(rest, &rest, 10), NS_PER_MS);
    if (!text_starts_with(rest, "Z_"))
        return false;
    int64_t length = strtoll(rest + strlen("Z_"), &rest, 10);
    *span = (struct interval_span){
        add_saturating(multiply_saturating(timegm(&fields), NS_PER_SECOND), fraction_ns),
        multiply_saturating(length, *rest == 'm' ? NS_PER_MS : NS_PER_SECOND)};
    return length > 0 && text_equal(name, interval_name_of(*span).text);
}
