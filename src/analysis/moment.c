#include "analysis/moment.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "base/numbers.h"
#include "base/quantity.h"

#define NS_PER_DAY (86400 * NS_PER_SECOND)

struct layout {
    const char *format;
    bool has_date;
};

static const struct layout LAYOUTS[] = {
    {"%Y-%m-%dT%H:%M:%S", true}, {"%Y-%m-%d %H:%M:%S", true},
    {"%Y-%m-%dT%H:%M", true},    {"%Y-%m-%d %H:%M", true},
    {"%Y%m%dT%H%M%S", true},     {"%Y-%m-%d", true},
    {"%H:%M:%S", false},         {"%H:%M", false},
};

static const char *pass_fraction(const char *text, int64_t *fraction_ns)
{
    if ((*text != '.' && *text != ',') || !isdigit((unsigned char)text[1]))
        return text;
    for (int64_t place_ns = NS_PER_SECOND / 10; isdigit((unsigned char)*++text); place_ns /= 10)
        *fraction_ns += (*text - '0') * place_ns;
    return text;
}

/* What the layout leaves out of the date is taken from `day_s`, in the text's own zone. */
static bool parse_clock(const char *text, const struct layout *layout, time_t day_s,
                        int64_t *wall_ns)
{
    struct tm fields = {.tm_isdst = -1};
    struct tm zone = {0};
    int64_t fraction_ns = 0;
    const char *rest = strptime(text, layout->format, &fields);
    if (!rest)
        return false;
    rest = pass_fraction(rest, &fraction_ns);
    bool has_zone = *rest;
    if (has_zone && (!(rest = strptime(rest, "%z", &zone)) || *rest))
        return false;
    if (!layout->has_date) {
        struct tm day;
        day_s += zone.tm_gmtoff;
        if (!(has_zone ? gmtime_r(&day_s, &day) : localtime_r(&day_s, &day)))
            return false;
        fields.tm_year = day.tm_year;
        fields.tm_mon = day.tm_mon;
        fields.tm_mday = day.tm_mday;
    }
    int day_of_month = fields.tm_mday;
    time_t seconds = has_zone ? timegm(&fields) - zone.tm_gmtoff : mktime(&fields);
    *wall_ns = add_saturating(multiply_saturating(seconds, NS_PER_SECOND), fraction_ns);
    return fields.tm_mday == day_of_month; /* February 30 has become a day in March */
}

bool moment_parse(const struct profile *profile, const char *text, int64_t *time_ns,
                  struct error *err)
{
    if (quantity_parse_duration(text, time_ns))
        return true;
    for (size_t i = 0; i < COUNT_OF(LAYOUTS); i++) {
        int64_t wall_ns;
        if (!parse_clock(text, &LAYOUTS[i], profile->wall_start_ns / NS_PER_SECOND, &wall_ns))
            continue;
        if (profile->wall_start_ns <= 0)
            return fail(err, "the profile does not say when it began; give a time since its start, "
                             "such as 1.5s");
        *time_ns = add_saturating(wall_ns, -profile->wall_start_ns);
        /* A time of day that has passed is tomorrow's, if that is nearer to the recording. */
        if (!LAYOUTS[i].has_date && *time_ns < 0 &&
            *time_ns + NS_PER_DAY + *time_ns < profile->duration_ns)
            *time_ns += NS_PER_DAY;
        return true;
    }
    return fail_usage(err,
                      "'%s' is not a time; write one since the start, such as 1.5s, or a clock "
                      "time, such as 2025-03-01T14:30:00Z",
                      text);
}
