/*
 * The numbers at the ends of folded lines, which do not say whether they count samples. Each is
 * always the weight. The count of samples is guessed, and errs low, so that `diff` never takes
 * noise for a change.
 */
#pragma once

#include "profile/profile.h"

/* In billionths, which holds every 64-bit whole number beside fractions. */
typedef __int128 amount;
#define AMOUNT_ONE ((amount)1000000000)

/* Takes all of `text` up to `end`: "12", "-0.5", "1e+06". */
bool amount_parse(const char *text, const char *end, amount *value);

/* Gives the samples their weights and counts, and the events their scale, from an amount a row.
 * `name` is for messages. */
bool amounts_apply(struct profile *profile, const amount *amounts, const char *name,
                   struct error *err);
