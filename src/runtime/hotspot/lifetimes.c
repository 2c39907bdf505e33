#include "runtime/hotspot/lifetimes.h"

#include "base/numbers.h"
#include "os/clock.h"
#include "process/proc_access.h"

/* A guess reaches over one part in so many of the usual time between two discardings. */
enum { GUESSED_PARTS = 10 };

static bool has_counters(const struct vm *vm)
{
    return vm->release->has_sweeper ? vm->symbols[VM_SWEEPS] && vm->symbols[VM_UNLOADED_CLASSES]
                                    : vm->symbols[VM_GC_EPOCH] != 0;
}

/* 0 until the JVM first may have freed something, which its first sweep does not. */
static uint64_t count_discards(const struct vm *vm)
{
    enum { FIRST_GC_EPOCH = 2, PERF_COUNTER_VALUE = 40 };
    if (!vm->release->has_sweeper)
        return vm_word(vm, vm->symbols[VM_GC_EPOCH]) - FIRST_GC_EPOCH;
    uint64_t unloaded = vm_word(vm, vm->symbols[VM_UNLOADED_CLASSES]);
    uint64_t sweeps = vm_word(vm, vm->symbols[VM_SWEEPS]);
    return vm_word(vm, vm_word(vm, unloaded + PERF_COUNTER_VALUE)) + sweeps - (sweeps > 0);
}

static struct known_since first_epoch(const struct vm *vm, uint64_t discards, int64_t now_ns)
{
    if (!discards)
        return (struct known_since){0};
    uint64_t age_ns = MAX(clock_wall_ns() - proc_wall_start_ns(vm->pid), 0);
    return (struct known_since){now_ns, now_ns - (int64_t)(age_ns / discards / GUESSED_PARTS)};
}

bool epochs_check(struct epochs *epochs, const struct vm *vm)
{
    if (epochs->has_exited)
        return false;
    int64_t before_ns = clock_monotonic_ns();
    vm_look_afresh(vm);
    uint64_t discards = has_counters(vm) ? count_discards(vm) : epochs->discards + 1;
    bool is_alive = discards && discards == epochs->discards; /* a failed read gives another */
    epochs->has_exited = !is_alive && !vm_word(vm, vm->symbols[VM_STRUCTS]);
    if (epochs->has_exited)
        return false;
    if (!epochs->number || discards != epochs->discards) {
        int64_t now_ns = clock_monotonic_ns();
        epochs->since = !has_counters(vm) ? (struct known_since){now_ns, 0}
                        : epochs->number  ? (struct known_since){now_ns, now_ns}
                                          : first_epoch(vm, discards, now_ns);
        epochs->number++;
        epochs->discards = discards;
    }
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

enum trust lifetime_meet(struct lifetime *lifetime, const struct epochs *epochs, int64_t sample_ns)
{
    if (sample_ns < lifetime->since.proven_ns)
        return sample_ns < lifetime->since.guessed_ns ? TRUST_NONE : TRUST_GUESS;
    if (lifetime_is_stale(lifetime, epochs, sample_ns))
        return judge_after_exit(lifetime, epochs, sample_ns);
    if (sample_ns >= epochs->since.proven_ns)
        lifetime->live_epoch = epochs->number;
    return TRUST_PROVEN;
}
