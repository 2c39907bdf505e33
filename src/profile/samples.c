#include "profile/samples.h"

#include "base/numbers.h"
#include "base/vector.h"

_Static_assert(sizeof(struct sample_status) == 1, "a sample takes 33 bytes");

const char *thread_state_name(enum thread_state state)
{
    static const char *const NAMES[STATE_COUNT] = {"running", "blocked", "runnable"};
    return state < STATE_COUNT ? NAMES[state] : "unknown";
}

void samples_fini(struct samples *samples)
{
    free(samples->time_ns);
    free(samples->weight);
    free(samples->duration_ns);
    free(samples->labels);
    free(samples->stack);
    free(samples->thread);
    free(samples->count);
    free(samples->event);
    free(samples->cpu);
    free(samples->status);
    *samples = (struct samples){0};
}

static bool resize(void *column_pointer, size_t capacity, size_t item_size)
{
    size_t none = 0;
    return array_grow(column_pointer, &none, capacity, item_size);
}

static bool set_capacity(struct samples *samples, size_t capacity)
{
    if (!resize(&samples->time_ns, capacity, sizeof *samples->time_ns) ||
        !resize(&samples->weight, capacity, sizeof *samples->weight) ||
        !resize(&samples->stack, capacity, sizeof *samples->stack) ||
        !resize(&samples->thread, capacity, sizeof *samples->thread) ||
        !resize(&samples->count, capacity, sizeof *samples->count) ||
        !resize(&samples->event, capacity, sizeof *samples->event) ||
        !resize(&samples->cpu, capacity, sizeof *samples->cpu) ||
        !resize(&samples->status, capacity, sizeof *samples->status))
        return false;
    if (samples->duration_ns && !resize(&samples->duration_ns, capacity, sizeof(int64_t)))
        return false;
    if (samples->labels && !resize(&samples->labels, capacity, sizeof *samples->labels))
        return false;
    samples->capacity = capacity;
    return true;
}

bool samples_reserve(struct samples *samples, size_t rows)
{
    return rows <= samples->capacity ||
           set_capacity(samples, MAX(rows, MAX(samples->rows / 2 * 3, 64)));
}

void samples_truncate(struct samples *samples, size_t rows)
{
    samples->rows = samples->capacity = rows;
    set_capacity(samples, rows); /* a column that cannot shrink stays as large as it was */
}

static void put_row(struct samples *samples, size_t row, const struct sample *sample)
{
    samples->time_ns[row] = sample->time_ns;
    samples->weight[row] = sample->weight;
    samples->stack[row] = sample->stack;
    samples->thread[row] = sample->thread;
    samples->count[row] = sample->count;
    samples->event[row] = sample->event;
    samples->cpu[row] = sample->cpu;
    samples->status[row] = (struct sample_status){sample->end, sample->state, sample->guessed};
    if (samples->duration_ns)
        samples->duration_ns[row] = sample->duration_ns;
    if (samples->labels)
        samples->labels[row] = sample->labels;
}

bool samples_push(struct samples *samples, const struct sample *sample)
{
    if (!samples_reserve(samples, samples->rows + 1))
        return false;
    if (sample->duration_ns && !samples->duration_ns &&
        !(samples->duration_ns = array_new(samples->capacity, sizeof *samples->duration_ns)))
        return false;
    if (sample->labels && !samples->labels &&
        !(samples->labels = array_new(samples->capacity, sizeof *samples->labels)))
        return false;
    put_row(samples, samples->rows++, sample);
    return true;
}

struct sample samples_get(const struct samples *samples, size_t row)
{
    return (struct sample){
        .time_ns = samples->time_ns[row],
        .weight = samples->weight[row],
        .duration_ns = samples_duration_ns(samples, row),
        .stack = samples->stack[row],
        .thread = samples->thread[row],
        .labels = samples_labels(samples, row),
        .count = samples->count[row],
        .event = samples->event[row],
        .cpu = samples->cpu[row],
        .end = samples->status[row].end,
        .state = samples->status[row].state,
        .guessed = samples->status[row].guessed,
    };
}

bool samples_any(const struct samples *samples)
{
    int64_t counted_ns = 0;
    for (size_t row = 0; row < samples->rows; row++) {
        counted_ns = add_saturating(counted_ns, samples->weight[row]);
        if (samples->count[row] || counted_ns >= 10 * NS_PER_MS)
            return true;
    }
    return false;
}

void samples_copy_row(struct samples *samples, size_t to, size_t from)
{
    const struct sample sample = samples_get(samples, from);
    put_row(samples, to, &sample);
}

static int compare_by_time(const void *left, const void *right, void *times)
{
    const int64_t *time_ns = times;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return time_ns[a] != time_ns[b] ? COMPARE(time_ns[a], time_ns[b]) : COMPARE(a, b);
}

uint32_t *samples_time_order(const struct samples *samples)
{
    uint32_t *order = array_new(samples->rows, sizeof *order);
    if (!order)
        return NULL;
    bool sorted = true;
    for (size_t row = 0; row < samples->rows; row++) {
        order[row] = (uint32_t)row;
        sorted = sorted && (!row || samples->time_ns[row - 1] <= samples->time_ns[row]);
    }
    if (!sorted)
        qsort_r(order, samples->rows, sizeof *order, compare_by_time, samples->time_ns);
    return order;
}
