/* The samples of a profile, one array a column. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/task.h"
#include "base/walk_end.h"

typedef uint32_t stack_id;
typedef uint32_t thread_id;
typedef uint32_t label_id;
typedef uint16_t event_id;

#define NO_EVENT UINT16_MAX

/* Stored in .cairn files, and open: see profile.h. */
enum thread_state {
    STATE_RUNNING,
    STATE_BLOCKED,
    STATE_RUNNABLE, /* waiting for a CPU */
    STATE_COUNT
};

/* As in `samples --json`. */
const char *thread_state_name(enum thread_state state);

/* One row. */
struct sample {
    int64_t time_ns;     /* since the profile's start; a wait's is its beginning */
    int64_t weight;      /* in the event's unit, times its scale */
    int64_t duration_ns; /* of a wait */
    stack_id stack;
    thread_id thread;
    label_id labels; /* the first of its set, or 0 */
    uint32_t count;  /* how many samples the row stands for; 0 under "[not sampled]" */
    event_id event;
    uint16_t cpu; /* or CPU_UNKNOWN */
    enum walk_end end;
    enum thread_state state;
    bool guessed;
};

enum { LARGEST_WALK_END = 15, LARGEST_STATE = 7 };

struct sample_status {
    uint8_t end : 4;   /* enum walk_end */
    uint8_t state : 3; /* enum thread_state */
    uint8_t guessed : 1;
};

/* All zeros is empty. */
struct samples {
    size_t rows, capacity;
    int64_t *time_ns;
    int64_t *weight;
    int64_t *duration_ns; /* NULL while all are 0 */
    label_id *labels;     /* likewise */
    stack_id *stack;
    thread_id *thread;
    uint32_t *count;
    event_id *event;
    uint16_t *cpu;
    struct sample_status *status;
};

void samples_fini(struct samples *samples);

/* Each is false when memory runs out. The first makes room for that many rows in all. */
bool samples_reserve(struct samples *samples, size_t rows);
bool samples_push(struct samples *samples, const struct sample *sample);

struct sample samples_get(const struct samples *samples, size_t row);

static inline int64_t samples_duration_ns(const struct samples *samples, size_t row)
{
    return samples->duration_ns ? samples->duration_ns[row] : 0;
}

static inline label_id samples_labels(const struct samples *samples, size_t row)
{
    return samples->labels ? samples->labels[row] : 0;
}

/* Whether any row stands for a sample. Time that was only counted does too, from 10 ms on: even a
 * command that fails at once has some. */
bool samples_any(const struct samples *samples);

/* For filtering in place: copy the rows to keep downwards, then lower `rows`. */
void samples_copy_row(struct samples *samples, size_t to, size_t from);

/* Lowers `rows`, and gives the memory of the others back. */
void samples_truncate(struct samples *samples, size_t rows);

/* The row numbers in time order, equal times in row order. The caller frees them; NULL when memory
 * runs out. */
uint32_t *samples_time_order(const struct samples *samples);
