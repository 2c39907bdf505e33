/*
 * The heap in a profile. docs/file-format.md describes the rows.
 *
 * A recording stores what is live as a history: rows of the two inuse events that add or take away,
 * each at its time, and with the age of its blocks as its duration. A selection turns that into
 * plain rows, and finds the peak: see query/filter/heap_history.h.
 */
#pragma once

#include "profile/events.h"

enum heap_event {
    ALLOC_OBJECTS,
    ALLOC_SPACE,
    INUSE_OBJECTS,
    INUSE_SPACE,
    PEAK_SPACE,
    TEMPORARY_OBJECTS,
    HEAP_EVENT_COUNT
};

/* The keys of all notes on the heap start so. */
#define NOTE_HEAP "heap_"

/* The longest period so far, in bytes, unless all was taken. It bounds what drew no sample. */
#define FACT_HEAP_PERIOD "heap_period"

struct heap_events {
    event_id ids[HEAP_EVENT_COUNT]; /* or NO_EVENT */
};

const char *heap_event_name(enum heap_event event);

struct heap_events heap_events_add(struct profile *profile);
struct heap_events heap_events_find(const struct profile *profile);

/* HEAP_EVENT_COUNT for any other event. */
enum heap_event heap_event_of(const struct heap_events *events, event_id id);

/* Whether the row is one of the history. */
bool heap_row_is_change(const struct heap_events *events, const struct samples *samples,
                        size_t row);

/* What a row's labels say. */
struct heap_labels {
    /* The variance of its bytes is at most their number times this. 0 if it is exact; negative if
     * it is not known. */
    int64_t period;
    bool is_handed_on; /* it takes away, at an interval's end, what the next interval adds again */
};

label_id heap_labels_intern(struct profile *profile, struct heap_labels labels);
struct heap_labels heap_labels_of(const struct profile *profile, size_t row);

/* Of a row's weight, from sampling; negative if that is not known. */
double heap_row_variance(const struct profile *profile, size_t row);
