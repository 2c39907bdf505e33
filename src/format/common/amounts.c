#include "format/common/amounts.h"

#include <ctype.h>

#include "base/numbers.h"

enum {
    DECIMALS = 9,
    /* Nothing samples at over 100 kHz, so a time in nanoseconds is at least this much a line. */
    SHORTEST_PERIOD = 10000,
    /* Where lines average more than this, few files hold numbers of samples. */
    MOST_SAMPLES_A_LINE = 100000,
};

/* Digits past what an amount can hold only move the exponent. */
static const char *parse_digits(const char *text, const char *end, amount *digits, long *exponent)
{
    const char *start = text;
    bool fraction = false;
    for (; text < end && (isdigit((uint8_t)*text) || (*text == '.' && !fraction)); text++) {
        if (*text == '.') {
            fraction = true;
        } else if (*digits <= LARGEST_AMOUNT) {
            *digits = *digits * 10 + (*text - '0');
            *exponent -= fraction;
        } else {
            *exponent += !fraction;
        }
    }
    return text - start > fraction ? text : NULL;
}

static const char *parse_exponent(const char *text, const char *end, long *exponent)
{
    if (end - text < 2 || (*text | 0x20) != 'e')
        return text;
    char *after;
    long power = strtol(text + 1, &after, 10);
    *exponent += MAX(MIN(power, 1000), -1000);
    return after;
}

bool amount_parse_decimal(const char *text, const char *end, amount *value)
{
    bool negative = text < end && *text == '-';
    text += negative || (text < end && *text == '+');
    amount digits = 0;
    long exponent = DECIMALS;
    text = parse_digits(text, end, &digits, &exponent);
    if (!text || parse_exponent(text, end, &exponent) != end)
        return false;
    for (; exponent > 0 && digits && digits <= LARGEST_AMOUNT; exponent--)
        digits *= 10;
    for (; exponent < 0 && digits; exponent++)
        digits = (digits + (exponent == -1 ? 5 : 0)) / 10;
    *value = negative ? -digits : digits;
    return digits <= LARGEST_AMOUNT;
}

/* With an exponent that has no sign, it is more likely a hexadecimal number. */
bool amount_parse(const char *text, const char *end, amount *value)
{
    for (const char *at = text; at + 1 < end; at++)
        if ((*at | 0x20) == 'e' && at[1] != '+' && at[1] != '-')
            return false;
    return amount_parse_decimal(text, end, value);
}

amount amount_rounded(amount value)
{
    return (value + (value < 0 ? -AMOUNT_ONE : AMOUNT_ONE) / 2) / AMOUNT_ONE * AMOUNT_ONE;
}

int64_t amount_to_ns(amount time, int64_t ns_per_unit)
{
    amount most = LARGEST_AMOUNT / ns_per_unit;
    return (int64_t)(amount_rounded(MAX(MIN(time, most), -most) * ns_per_unit) / AMOUNT_ONE);
}

struct survey {
    amount divisor;        /* the greatest that all share */
    amount largest, total; /* of the magnitudes */
    bool any_negative;
};

static amount greatest_common_divisor(amount a, amount b)
{
    while (b) {
        amount rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static void survey_add(struct survey *survey, amount value)
{
    amount magnitude = value < 0 ? -value : value;
    survey->divisor = greatest_common_divisor(magnitude, survey->divisor);
    survey->largest = MAX(survey->largest, magnitude);
    survey->total += magnitude;
    survey->any_negative |= value < 0;
}

static bool survey_check(const struct survey *survey, const char *name, struct error *err)
{
    return survey->total <= LARGEST_AMOUNT ||
           fail(err, "%s: its numbers add up to more than 64 bits hold; use a larger unit", name);
}

/* The amount that a weight of 1 stands for: as fine as the fractions need and the total allows. */
static amount choose_step(const struct survey *survey)
{
    amount step = AMOUNT_ONE;
    while (survey->divisor % step && survey->total / (step / 10) <= INT64_MAX)
        step /= 10;
    return step;
}

bool amounts_to_weights(struct profile *profile, const amount *amounts, const char *name,
                        struct error *err)
{
    struct samples *samples = &profile->samples;
    struct event *events = profile->events.items;
    AUTO_FREE struct survey *surveys = array_new(profile->events.count, sizeof *surveys);
    if (!surveys)
        return fail_memory(err);
    for (size_t row = 0; row < samples->rows; row++)
        survey_add(&surveys[samples->event[row]], amounts[row]);
    for (size_t id = 0; id < profile->events.count; id++) {
        if (!survey_check(&surveys[id], name, err))
            return false;
        events[id].scale = (uint64_t)(AMOUNT_ONE / choose_step(&surveys[id]));
    }
    for (size_t row = 0; row < samples->rows; row++)
        samples->weight[row] =
            (int64_t)(amounts[row] * events[samples->event[row]].scale / AMOUNT_ONE);
    return true;
}

/* The amount of one sample, or 0 if that cannot be told. Anything but AMOUNT_ONE is a guess, and is
 * noted as one, so that no verdict on noise rests on it. */
static amount guess_sample(const struct survey *survey, size_t lines)
{
    if (survey->any_negative || survey->divisor % AMOUNT_ONE)
        return 0;
    amount sample = AMOUNT_ONE;
    if (survey->total > (amount)lines * MOST_SAMPLES_A_LINE * AMOUNT_ONE)
        sample = survey->divisor >= (amount)SHORTEST_PERIOD * AMOUNT_ONE ? survey->divisor : 0;
    return sample && survey->largest / sample <= UINT32_MAX ? sample : 0;
}

static void note_guess(struct profile *profile, amount sample)
{
    if (sample == AMOUNT_ONE)
        return;
    profile_set_property(profile, PROPERTY_NOTE, NOTE_SAMPLE_COUNTS,
                         sample ? "the folded numbers look like weights, so their common divisor "
                                  "was taken for one sample; `export --count` writes true counts"
                                : "the folded numbers look like weights, so each line counts as "
                                  "one sample; `export --count` writes true counts");
}

bool amounts_apply(struct profile *profile, const amount *amounts, const char *name,
                   struct error *err)
{
    struct samples *samples = &profile->samples;
    struct survey survey = {0};
    for (size_t row = 0; row < samples->rows; row++)
        survey_add(&survey, amounts[row]);
    if (!survey_check(&survey, name, err))
        return false;
    amount step = choose_step(&survey);
    amount sample = guess_sample(&survey, samples->rows);
    for (size_t row = 0; row < samples->rows; row++) {
        samples->weight[row] = (int64_t)(amounts[row] / step);
        samples->count[row] = sample ? (uint32_t)(amounts[row] / sample) : 1;
    }
    for (size_t id = 0; id < profile->events.count; id++) {
        profile->events.items[id].scale = (uint64_t)(AMOUNT_ONE / step);
        profile->events.items[id].period = (int64_t)(sample / step);
    }
    note_guess(profile, sample);
    return true;
}
