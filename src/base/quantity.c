#include "base/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "base/numbers.h"

struct unit {
    const char *name;
    double size;
};

/* Digits with an optional point, then one of `units`. */
static bool parse(const char *text, const struct unit *units, size_t unit_count, double *value)
{
    double digits = 0;
    double divisor = 1;
    bool any_digit = false;
    for (bool after_point = false;; text++) {
        if (isdigit((unsigned char)*text)) {
            digits = digits * 10 + (*text - '0');
            divisor *= after_point ? 10 : 1;
            any_digit = true;
        } else if (*text == '.' && !after_point) {
            after_point = true;
        } else {
            break;
        }
    }
    for (size_t i = 0; any_digit && i < unit_count; i++) {
        if (strcasecmp(text, units[i].name) == 0) {
            *value = digits * units[i].size / divisor;
            return *value < 0x1p62;
        }
    }
    return false;
}

bool quantity_parse_duration(const char *text, int64_t *duration_ns)
{
    static const struct unit UNITS[] = {{"", 1e9},     {"ns", 1},     {"us", 1e3},
                                        {"ms", 1e6},   {"s", 1e9},    {"m", 60e9},
                                        {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9}};
    double value;
    if (!parse(text, UNITS, COUNT_OF(UNITS), &value))
        return false;
    *duration_ns = llround(value);
    return true;
}

bool quantity_parse_size(const char *text, uint64_t *bytes)
{
    static const struct unit UNITS[] = {
        {"", 1},         {"B", 1},       {"K", 0x1p10},   {"KB", 0x1p10}, {"KiB", 0x1p10},
        {"M", 0x1p20},   {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},  {"GB", 0x1p30},
        {"GiB", 0x1p30}, {"T", 0x1p40},  {"TB", 0x1p40},  {"TiB", 0x1p40}};
    double value;
    if (!parse(text, UNITS, COUNT_OF(UNITS), &value))
        return false;
    *bytes = (uint64_t)llround(value);
    return true;
}

bool quantity_parse_percent(const char *text, double *percent)
{
    static const struct unit UNITS[] = {{"", 1}, {"%", 1}};
    return parse(text, UNITS, COUNT_OF(UNITS), percent);
}

struct quantity quantity_count(int64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    struct quantity result = {{0}};
    char *to = result.text;
    for (int i = 0; i < length; i++) {
        *to++ = digits[i];
        if (digits[i] != '-' && i + 1 < length && (length - 1 - i) % 3 == 0)
            *to++ = ',';
    }
    return result;
}

/* Three figures, in the largest unit that leaves a whole part. The first unit has no fractions. */
static struct quantity spell(double value, const struct unit *units, size_t unit_count)
{
    size_t i = 0;
    while (i + 1 < unit_count && fabs(value) >= units[i + 1].size * 0.9995)
        i++;
    double scaled = value / units[i].size;
    int decimals = !i ? 0 : (fabs(scaled) < 9.995) + (fabs(scaled) < 99.95);
    struct quantity result;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, scaled, units[i].name);
    return result;
}

struct quantity quantity_duration(double duration_ns)
{
    static const struct unit UNITS[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    return duration_ns == 0 ? (struct quantity){"0 s"} : spell(duration_ns, UNITS, COUNT_OF(UNITS));
}

struct quantity quantity_bytes(double bytes)
{
    static const struct unit UNITS[] = {
        {"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
    return spell(bytes, UNITS, COUNT_OF(UNITS));
}

struct quantity quantity_share(double part, double whole)
{
    double percent = 100 * share_of(part, whole);
    if (percent > 0 && percent < 0.05)
        return (struct quantity){"<0.1%"};
    if (percent >= 99.95 && percent < 100)
        return (struct quantity){">99.9%"};
    struct quantity result;
    snprintf(result.text, sizeof result.text, "%.1f%%", percent);
    return result;
}
