/* Single waits, their wakers and the chains behind them, as text and as JSON. */
#pragma once

#include "analysis/offcpu/wait_summary.h"
#include "cli/print_costs.h"

/* Appends such as "compact in compactor", or "timer". */
void waker_put_name(const struct profile *profile, const struct waker *waker, struct buffer *to);
void waker_json(struct json *json, const char *key, const struct profile *profile,
                const struct waker *waker);

/* The members "function", "call", "callers" and "object". */
void wait_place_json(struct json *json, const struct profile *profile,
                     const struct wait_place_key *place, string_id object);

void longest_waits_print(struct output *out, const struct wait_summary *summary, size_t count);
/* The member "longest". */
bool longest_waits_json(struct json *json, const struct wait_summary *summary, size_t count,
                        struct error *err);

/* `rank` is an index of `summary->singles`. */
bool wait_chain_print(struct output *out, const struct wait_summary *summary, size_t rank,
                      struct error *err);
