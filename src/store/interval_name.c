#include "store/interval_name.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/text.h"

#define TIME_LAYOUT "%Y%m%dT%H%M%S."

struct affixes {
    const char *before, *after;
};

static const struct affixes INTERVAL = {"", ".cairn"};
static const struct affixes SUMMARIES[] = {
    [DETAIL_SUMS] = {".cairn-sums-", ""},
    [DETAIL_PROCESSES] = {".cairn-process-sums-", ""},
    [DETAIL_THREADS] = {".cairn-thread-sums-", ""},
};

static struct interval_name name_of(struct interval_span span, struct affixes affixes)
{
    struct interval_name name;
    char start[20] = "";
    struct tm fields;
    int64_t start_ms = MAX(span.wall_start_ns, 0) / NS_PER_MS;
    time_t seconds = start_ms / 1000;
    strftime(start, sizeof start, TIME_LAYOUT, gmtime_r(&seconds, &fields));
    int64_t length_ms = span.length_ns / NS_PER_MS + (span.length_ns % NS_PER_MS != 0);
    bool in_seconds = length_ms % 1000 == 0;
    snprintf(name.text, sizeof name.text, "%s%s%03dZ_%" PRId64 "%s%s", affixes.before, start,
             (int)(start_ms % 1000), in_seconds ? length_ms / 1000 : length_ms,
             in_seconds ? "s" : "ms", affixes.after);
    return name;
}

static bool parse(const char *name, struct affixes affixes, struct interval_span *span)
{
    struct tm fields = {0};
    char *rest = text_starts_with(name, affixes.before)
                     ? strptime(name + strlen(affixes.before), TIME_LAYOUT, &fields)
                     : NULL;
    if (!rest)
        return false;
    int64_t fraction_ns = multiply_saturating(strtoll(rest, &rest, 10), NS_PER_MS);
    if (!text_starts_with(rest, "Z_"))
        return false;
    int64_t length = strtoll(rest + strlen("Z_"), &rest, 10);
    *span = (struct interval_span){
        add_saturating(multiply_saturating(timegm(&fields), NS_PER_SECOND), fraction_ns),
        multiply_saturating(length, *rest == 'm' ? NS_PER_MS : NS_PER_SECOND)};
    return length > 0 && text_equal(name, name_of(*span, affixes).text);
}

struct interval_name interval_name_of(struct interval_span span)
{
    return name_of(span, INTERVAL);
}

bool interval_name_parse(const char *name, struct interval_span *span)
{
    return parse(name, INTERVAL, span);
}

bool summaries_serve(enum detail detail)
{
    return detail < COUNT_OF(SUMMARIES) && SUMMARIES[detail].before;
}

struct interval_name summary_name_of(struct interval_span span, enum detail detail)
{
    return name_of(span, SUMMARIES[detail]);
}

enum detail summary_name_parse(const char *name, struct interval_span *span)
{
    for (enum detail detail = 0; detail < COUNT_OF(SUMMARIES); detail++)
        if (summaries_serve(detail) && parse(name, SUMMARIES[detail], span))
            return detail;
    return DETAIL_SAMPLES;
}
