/* A process's way to the recorder: see heap_protocol.h. Any thread or signal handler may write, and
 * none takes a lock. */
#pragma once

#include "preload/heap_protocol.h"
#include "preload/loaded_symbols.h"

/* Call it once, before there are threads. */
void channel_init(struct loaded_module library, bool is_bypassed);

/* Connects a process that is new. False if nobody is recording it. */
bool channel_is_open(void);

/* What follows is for a channel that is open. */

/* Differs from that of the process which forked this one. */
uint64_t channel_generation(void);

struct heap_rules {
    const struct rule_bucket *table; /* may be NULL */
    uint64_t space;
};

struct heap_rules channel_rules(void);

/* Counts `effort`, and gives the period for what follows. */
uint64_t channel_next_period(uint64_t effort);

/* Takes room for a record, and fills in its size and time. While the ring is full it waits, but
 * only for a recorder that shows signs of life. Then it gives NULL. */
struct heap_record *channel_reserve(enum heap_record_kind kind, size_t size);
/* Waits likewise, until most samples would find room. */
bool channel_await_room(void);
/* Nothing after a record is read until it has been committed. */
void channel_commit(struct heap_record *record);

void channel_lose_sample(uint64_t bytes);
void channel_lose_free(void);
