/* Blocked time by place and object, with the wakers behind it; and the chain behind one wait. */
#pragma once

#include "analysis/offcpu/wait_place.h"
#include "query/single_waits.h"
#include "query/tally.h"

/* A thread at a place, or else a cause such as "timer". Threads of one name are one waker. */
struct waker {
    uint32_t group; /* its row's `number` */
    string_id cause;
    thread_id thread;
    stack_id stack;
    int64_t weight;
};

struct wait_group {
    struct wait_place_key place;
    string_id object;
    uint32_t number;
    double count; /* an estimate where short waits were sampled */
    int64_t weight, max_ns;
    const struct waker *wakers; /* largest first */
    size_t waker_count;
};

/* Set the first two, which share their tables, and leave the rest zero. */
struct wait_summary {
    const struct profile *chosen;
    const struct profile *all; /* also has the rows that the selection left out */

    VECTOR(struct single_wait) singles; /* the chosen ones that were blocked, longest first */
    VECTOR(struct wait_group) groups;   /* largest first */
    VECTOR(struct waker) wakers;
    struct place_forks forks;
    struct single_waits all_waits;
    int64_t blocked, runnable;
};

bool wait_summary_init(struct wait_summary *summary, struct error *err);
void wait_summary_fini(struct wait_summary *summary);

/* Without a cause or a thread if nothing is known. */
struct waker wait_summary_waker(const struct wait_summary *summary, const struct single_wait *wait);

enum { MOST_CHAIN_LINKS = 8, MOST_ACTIVITIES = 4 };

struct activity {
    stack_id stack; /* one of those at its place */
    string_id object;
    uint8_t state; /* enum thread_state */
    int64_t weight;
};

/* A wait, and what its waker did while it lasted. */
struct chain_link {
    struct single_wait wait;
    struct waker waker;
    struct activity meanwhile[MOST_ACTIVITIES]; /* largest first, up to one without weight */
};

/* Each further link is the wait that held up the waker of the link before. */
struct wait_chain {
    struct chain_link links[MOST_CHAIN_LINKS];
    size_t length;
};

bool wait_chain_follow(struct wait_chain *chain, const struct wait_summary *summary,
                       const struct single_wait *wait, struct error *err);
