#include "format/folded/amounts.h"

#include <ctype.h>

#include "base/numbers.h"

enum {
    DECIMALS = 9,
    /* Nothing samples at over 100 kHz, so a time in nanoseconds is at least this much a line. */
    SHORTEST_PERIOD = 10000,
    /* Where lines average more than this, few files hold numbers of samples. */
    MOST_SAMPLES_A_LINE = 100000,
};

#define LARGEST ((amount)INT64_MAX * AMOUNT_ONE)

/* Digits past what an amount can hold only move the exponent. */
static const char *parse_digits(const char *text, const char *end, amount *digits, long *exponent)
{
    const char *start = text;
    bool fraction = false;
    for (; text < end && (isdigit((uint8_t)*text) || (*text == '.' && !fraction)); text++) {
        if (*text == '.') {
            fraction = true;
        } else if (*digits <= LARGEST) {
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
    if (end - text < 2 || (*text | 0x20) != 'e' || (text[1] != '+' && text[1] != '-'))
        return text; /* without a sign it is more likely a hexadecimal number */
    char *after;
    long power = strtol(text + 1, &after, 10);
    *exponent += MAX(MIN(power, 1000), -1000);
    return after;
}

bool amount_parse(const char *text, const char *end, amount *value)
{
    bool negative = text < end && *text == '-';
    text += negative || (text < end && *text == '+');
    amount digits = 0;
    long exponent = DECIMALS;
    text = parse_digits(text, end, &digits, &exponent);
    if (!text || parse_exponent(text, end, &exponent) != end)
        return false;
    for (; exponent > 0 && digits && digits <= LARGEST; exponent--)
        digits *= 10;
    for (; exponent < 0 && digits; exponent++)
        digits = (digits + (exponent == -1 ? 5 : 0)) / 10;
    *value = negative ? -digits : digits;
    return digits <= LARGEST;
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

static struct survey survey_of(const amount *amounts, size_t count)
{
    struct survey survey = {0};
    for (size_t i = 0; i < count; i++) {
        amount magnitude = amounts[i] < 0 ? -amounts[i] : amounts[i];
        survey.divisor = greatest_common_divisor(magnitude, survey.divisor);
        survey.largest = MAX(survey.largest, magnitude);
        survey.total += magnitude;
        survey.any_negative |= amounts[i] < 0;
    }
    return survey;
}

/* The amount that a weight of 1 stands for: as fine as the fractions need and the total allows. */
static amount choose_step(const struct survey *survey)
{
    amount step = AMOUNT_ONE;
    while (survey->divisor % step && survey->total / (step / 10) <= INT64_MAX)
        step /= 10;
    return step;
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
    struct survey survey = survey_of(amounts, samples->rows);
    if (survey.total > LARGEST)
        return fail(err, "%s: its numbers add up to more than 64 bits hold; use a larger unit",
                    name);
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
