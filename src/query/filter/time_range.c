#include "query/filter/time_range.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

#include "base/quantity.h"
#include "base/text.h"
#include "os/clock.h"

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

/* "now", "10m ago", "2 hours ago" */
static bool parse_ago(const char *text, int64_t *wall_ns)
{
    static const char *const UNITS[] = {"seconds", "secs", "minutes", "mins",
                                        "hours",   "hrs",  "days"};
    char number[24], unit[16], duration[sizeof number + sizeof unit];
    int length = 0;
    int64_t ago_ns = 0;
    *wall_ns = clock_wall_ns();
    if (sscanf(text, "%23[0-9.] %15[a-z] ago%n", number, unit, &length) != 2 || !length ||
        text[length])
        return text_equal(text, "now");
    for (size_t i = 0; i < COUNT_OF(UNITS); i++)
        if (text_starts_with(UNITS[i], unit))
            unit[1] = '\0';
    snprintf(duration, sizeof duration, "%s%s", number, unit);
    if (!quantity_parse_duration(duration, &ago_ns))
        return false;
    *wall_ns -= ago_ns;
    return true;
}

/* Seconds since 1970, of which a double would not hold every digit. */
static bool parse_epoch(const char *text, int64_t *wall_ns)
{
    char *rest;
    *wall_ns = multiply_saturating(strtoll(text, &rest, 10), NS_PER_SECOND);
    return isdigit((unsigned char)*text) && *wall_ns < INT64_MAX - NS_PER_SECOND &&
           !*pass_fraction(rest, wall_ns);
}

static bool spans_days(const struct profile *profile)
{
    return profile->duration_ns > NS_PER_DAY;
}

/* A time of day is on the day of `near_ns`, or else the next day for a `step` of 1 and the day
 * before for -1: whichever puts it on that side. Days are not all equally long. */
static void choose_day(const char *text, const struct layout *layout, int64_t near_ns, int step,
                       int64_t *wall_ns)
{
    time_t day_s = near_ns / NS_PER_SECOND;
    for (int tries = 0; tries < 4; tries++, day_s += (time_t)step * 12 * 3600)
        if (parse_clock(text, layout, day_s, wall_ns) &&
            (step > 0 ? *wall_ns > near_ns : *wall_ns <= near_ns))
            return;
}

/* `after_ns` is the start of the range that the text ends, or INT64_MIN. */
static bool parse_wall(const struct profile *profile, const char *text, int64_t after_ns,
                       int64_t *wall_ns)
{
    if (*text == '@')
        return parse_epoch(text + 1, wall_ns);
    int64_t start_ns = MAX(profile->wall_start_ns, 0);
    int64_t end_ns = add_saturating(start_ns, profile->duration_ns);
    for (const struct layout *layout = LAYOUTS; layout < LAYOUTS + COUNT_OF(LAYOUTS); layout++) {
        if (!parse_clock(text, layout, start_ns / NS_PER_SECOND, wall_ns))
            continue;
        if (layout->has_date)
            return true;
        int64_t from_ns = add_saturating(start_ns, after_ns);
        /* A little before the range's start is a mistake; long before it, the next day is meant. */
        if (after_ns != INT64_MIN &&
            (spans_days(profile) || add_saturating(*wall_ns, NS_PER_DAY / 2) < from_ns))
            choose_day(text, layout, from_ns, 1, wall_ns);
        else if (spans_days(profile))
            choose_day(text, layout, end_ns, -1, wall_ns);
        /* One that has passed is tomorrow's, if that is nearer to the recording. */
        else if (*wall_ns < start_ns &&
                 NS_PER_DAY + 2 * (*wall_ns - start_ns) < profile->duration_ns)
            choose_day(text, layout, start_ns, 1, wall_ns);
        return true;
    }
    return parse_ago(text, wall_ns);
}

static bool parse_after(const struct profile *profile, const char *text, int64_t after_ns,
                        int64_t *time_ns, struct error *err)
{
    int64_t wall_ns;
    if (quantity_parse_duration(text, time_ns))
        return true;
    if (!parse_wall(profile, text, after_ns, &wall_ns))
        return fail_usage(err,
                          "'%s' is not a time; write one since the start, such as 1.5s, or a clock "
                          "time, such as 14:30, '10m ago', @1740839400 or 2025-03-01T14:30:00Z",
                          text);
    if (profile->wall_start_ns <= 0)
        return fail(err, "the profile does not say when it began; give a time since its start, "
                         "such as 1.5s");
    *time_ns = add_saturating(wall_ns, -profile->wall_start_ns);
    return true;
}

bool time_range_parse(const struct profile *profile, const char *from, const char *to,
                      struct time_range *range, struct error *err)
{
    *range = (struct time_range){INT64_MIN, INT64_MAX};
    if (from && !parse_after(profile, from, INT64_MIN, &range->from_ns, err))
        return fail_in(err, "--from");
    return !to || parse_after(profile, to, range->from_ns, &range->to_ns, err) ||
           fail_in(err, "--to");
}

/* No limit stays none. */
static int64_t shifted(int64_t time_ns, int64_t shift_ns)
{
    return time_ns == INT64_MIN || time_ns == INT64_MAX ? time_ns
                                                        : add_saturating(time_ns, shift_ns);
}

struct wall_range time_range_on_wall(const struct profile *profile, struct time_range range)
{
    int64_t start_ns = profile->wall_start_ns;
    return (struct wall_range){true, shifted(range.from_ns, start_ns),
                               shifted(range.to_ns, start_ns)};
}

struct time_range time_range_from_wall(const struct profile *profile, struct wall_range range)
{
    int64_t back_ns = multiply_saturating(profile->wall_start_ns, -1);
    return (struct time_range){shifted(range.from_ns, back_ns), shifted(range.to_ns, back_ns)};
}

struct time_extent time_extent_of(const struct profile *profile)
{
    struct time_extent extent;
    size_t used = (size_t)snprintf(extent.text, sizeof extent.text, "%s",
                                   quantity_duration((double)profile->duration_ns).text);
    struct tm start;
    time_t start_s = profile->wall_start_ns / NS_PER_SECOND;
    if (start_s > 0 && localtime_r(&start_s, &start))
        strftime(extent.text + used, sizeof extent.text - used, " from %Y-%m-%dT%H:%M:%S%z",
                 &start);
    return extent;
}
