#include "runtime/hotspot/lifetimes.h"

#include "base/numbers.h"
#include "os/clock.h"
#include "process/proc_access.h"

/* A guess is allowed within this fraction of the mean length of an epoch. */
enum { GUESSED_PARTS = 10 };

/* The sweeper's first pass frees nothing, and the collector's epochs start at 2. */
struct epochs epochs_of_code(const struct vm *vm)
{
    return vm->release->has_sweeper ? (struct epochs){vm->symbols[VM_SWEEPS], 1}
                                    : (struct epochs){vm->symbols[VM_GC_EPOCH], 2};
}

struct epochs epochs_of_classes(const struct vm *vm)
{
    enum { PERF_COUNTER_VALUE = 40 };
    uint64_t perf_counter = vm_word(vm, vm->symbols[VM_UNLOADED_CLASSES]);
    return (struct epochs){vm_word(vm, perf_counter + PERF_COUNTER_VALUE)};
}

static struct known_since first_epoch(const struct vm *vm, uint64_t discards, int64_t now_ns)
{
    if (!discards)
        return (struct known_since){0};
    uint64_t age_ns = MAX(clock_wall_ns() - proc_wall_start_ns(vm->pid), 0);
    return (struct known_since){now_ns, now_ns - (int64_t)(age_ns / discards / GUESSED_PARTS)};
}

static void begin_epoch(struct epochs *epochs, const struct vm *vm, uint64_t discards)
{
    int64_t now_ns = clock_monotonic_ns();
    if (!epochs->counter)
        epochs->since = (struct known_since){now_ns, 0};
    else if (epochs->number)
        epochs->since = (struct known_since){now_ns, now_ns};
    else
        epochs->since = first_epoch(vm, discards, now_ns);
    epochs->number++;
    epochs->discards = discards;
}

bool epochs_check(struct epochs *epochs, const struct vm *vm)
{
    int64_t before_ns = clock_monotonic_ns();
    uint64_t count, probed = epochs->counter ? epochs->counter : vm->symbols[VM_STRUCTS];
    vm_invalidate_cache(vm);
    epochs->has_exited = epochs->has_exited || !vm_read(vm, probed, &count, sizeof count);
    if (epochs->has_exited)
        return false;
    uint64_t discards = count - MIN(count, epochs->baseline);
    if (!epochs->counter || !epochs->number || discards != epochs->discards)
        begin_epoch(epochs, vm, discards);
    epochs->checked_ns = before_ns;
    return true;
}

static bool is_kept_by_epoch(const struct lifetime *lifetime, const struct epochs *epochs,
                             int64_t sample_ns)
{
    return lifetime->live_epoch == epochs->number && sample_ns <= epochs->checked_ns;
}

bool lifetime_is_stale(const struct lifetime *lifetime, const struct epochs *epochs,
                       int64_t sample_ns)
{
    return sample_ns > lifetime->read_ns && !is_kept_by_epoch(lifetime, epochs, sample_ns);
}

/* A process's last samples are unwound when it has gone. */
static enum trust judge_after_exit(const struct lifetime *lifetime, const struct epochs *epochs,
                                   int64_t sample_ns)
{
    int64_t calm_ns = epochs->checked_ns - epochs->since.guessed_ns;
    return epochs->has_exited && lifetime->read_ns >= epochs->since.guessed_ns &&
                   sample_ns - epochs->checked_ns < calm_ns / GUESSED_PARTS
               ? TRUST_GUESS
               : TRUST_NONE;
}

enum trust lifetime_check(struct lifetime *lifetime, const struct epochs *epochs, int64_t sample_ns)
{
    if (sample_ns < lifetime->since.proven_ns)
        return sample_ns < lifetime->since.guessed_ns ? TRUST_NONE : TRUST_GUESS;
    if (lifetime_is_stale(lifetime, epochs, sample_ns))
        return judge_after_exit(lifetime, epochs, sample_ns);
    if (sample_ns >= epochs->since.proven_ns)
        lifetime->live_epoch = epochs->number;
    return TRUST_PROVEN;
}
