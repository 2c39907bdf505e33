/* The rows that answer one question about an aggregate. They do not borrow from it. */
#pragma once

#include "query/rolling/rolling_aggregate.h"
#include "query/tally.h"

enum listing_kind { LIST_FUNCTIONS, LIST_PROCESSES, LIST_CALLS };

struct question {
    enum listing_kind kind;
    enum tally_order order; /* of LIST_FUNCTIONS */
    uint64_t process;       /* the key of the only one that counts, or 0 */
    uint64_t function;      /* the key of the one whose calls are listed */
    const char *filter;     /* part of a label, a module or an id, in any case; may be NULL */
};

/* LIST_CALLS has its rows in this order. All rows of other listings are ROLE_ITSELF. */
enum role { ROLE_CALLER, ROLE_ITSELF, ROLE_CALLEE, ROLE_COUNT };

struct listing_row {
    struct subject subject;
    enum role role;
    struct cost self, total;
    int64_t rank[2]; /* largest first */
};

/* All zeros is empty. */
struct listing {
    VECTOR(struct listing_row) rows;
    struct aggregate_totals totals;
    struct cost whole;  /* of the processes that count */
    struct cost itself; /* the total of the function whose calls are listed */
    struct string_pool strings;
};

/* Replaces what it held. */
bool listing_fill(struct listing *listing, const struct aggregate *aggregate,
                  const struct question *question, struct error *err);
void listing_fini(struct listing *listing);

/* " [k]" for the kernel's code, " [j]" for generated code, and otherwise "". */
const char *subject_mark(const struct subject *subject);

/* A PID, or "exited" or "many" for a bucket. */
struct quantity subject_pid(const struct subject *subject);
/* The same, but a thread's TID. */
struct quantity subject_number(const struct subject *subject);

/* Appends such as "998 samples/s, 0 lost, 99.8% complete". */
void totals_describe(const struct aggregate_totals *totals, struct buffer *text);
