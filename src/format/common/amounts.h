/* Decimal numbers from text, held exactly until the scale of their event is known. */
#pragma once

#include "profile/profile.h"

/* In billionths, which holds every 64-bit whole number beside fractions. */
typedef __int128 amount;
#define AMOUNT_ONE ((amount)1000000000)
#define LARGEST_AMOUNT ((amount)INT64_MAX * AMOUNT_ONE)

/* Takes all of `text` up to `end`: "12", "-0.5", "1e+06". */
bool amount_parse(const char *text, const char *end, amount *value);
/* The same for text that cannot be hexadecimal, so that "1e6" is a number too. */
bool amount_parse_decimal(const char *text, const char *end, amount *value);

/* To the nearest whole number. */
amount amount_rounded(amount value);

/* A time in units of `ns_per_unit`, which stops at the ends of the range. */
int64_t amount_to_ns(amount time, int64_t ns_per_unit);

/* Gives the samples their weights, and each event its scale, from an amount a row. `name` is for
 * messages. */
bool amounts_to_weights(struct profile *profile, const amount *amounts, const char *name,
                        struct error *err);

/* The same for the numbers at the ends of folded lines, which do not say whether they count
 * samples. The count of samples is guessed, and errs low, so that `diff` never takes noise for a
 * change. */
bool amounts_apply(struct profile *profile, const amount *amounts, const char *name,
                   struct error *err);
