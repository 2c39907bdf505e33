/* Self and total cost of the shown samples, by function or by something coarser or finer. */
#pragma once

#include "profile/profile.h"
#include "query/cost.h"

enum tally_key {
    TALLY_FUNCTION,
    TALLY_MODULE,
    TALLY_FILE,
    TALLY_LINE,
    TALLY_PROCESS,
    TALLY_THREAD,
};

struct tally_row {
    /* A function_id, process_id or thread_id. For the other keys, one of the row's frames. */
    uint32_t id;
    uint8_t kind;      /* enum code_kind */
    struct cost self;  /* of the samples whose innermost frame it holds */
    struct cost total; /* of those with any frame in it, each counted once */
};

/* Only rows that a sample reaches. A marker has a row of its own under every key of frames. */
struct tally {
    enum tally_key key;
    bool is_merged;
    VECTOR(struct tally_row) rows;
    struct cost whole;
};

/* `tally` starts as all zeros. The time follows the samples plus the distinct stack nodes. */
bool tally_init(struct tally *tally, const struct profile *profile, enum tally_key key,
                struct error *err);
/* As TALLY_FUNCTION, but functions count together by `group_of`, and a row's id is its group. */
bool tally_init_grouped(struct tally *tally, const struct profile *profile,
                        const uint32_t *group_of, struct error *err);
/* Joins the processes, or the threads, of one name. A row keeps the id of the first. */
bool tally_merge_namesakes(struct tally *tally, const struct profile *profile, struct error *err);
void tally_fini(struct tally *tally);

enum tally_order { TALLY_BY_SELF, TALLY_BY_TOTAL };

/* Largest first. */
void tally_sort(struct tally *tally, enum tally_order order);
