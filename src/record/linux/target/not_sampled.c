#include "record/linux/target/not_sampled.h"

#include <math.h>

#include "base/numbers.h"

#define LEAST_BUSY_SHARE 0.25
/* The clock of a process that is running lags by up to the scheduler's tick. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)

enum {
    HELD_PERIODS = 2, /* a thread that runs on is sampled for the period that it has begun */
    DEVIATIONS = 4,
    MOST_OVER_ESTIMATE = 4, /* the events also count time that was stolen from living processes */
};

struct process_account {
    int32_t parent_pid;
    uint32_t children;
    int64_t attributed_ns;
    int64_t counted_ns;  /* by its clock, at the last reading that had it */
    int64_t read_ns;     /* the time of that reading, or of its start */
    int64_t unread_ns;   /* how long it has lived without children since, */
    int64_t advanced_ns; /* up to this time */
    double idle_share;   /* of the span before that reading */
    bool has_exited;
};

void not_sampled_fini(struct not_sampled *account)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&account->processes, entry));)
        free(entry->pointer);
    map_fini(&account->processes);
}

static struct process_account *find(const struct not_sampled *account, int32_t pid)
{
    return account ? map_pointer(&account->processes, (uint64_t)pid) : NULL;
}

static void advance(struct process_account *process, int64_t time_ns)
{
    if (!process->children && !process->has_exited)
        process->unread_ns += MAX(time_ns - process->advanced_ns, 0);
    process->advanced_ns = time_ns;
}

void not_sampled_note_start(struct not_sampled *account, struct task task, pid_t parent_pid)
{
    AUTO_FREE struct process_account *process = account ? malloc(sizeof *process) : NULL;
    struct map_entry *entry = process ? map_put(&account->processes, (uint64_t)task.pid) : NULL;
    if (!entry)
        return;
    *process =
        (struct process_account){parent_pid, .read_ns = task.time_ns, .advanced_ns = task.time_ns};
    free(entry->pointer);
    entry->pointer = TAKE(process);
    struct process_account *parent = find(account, parent_pid);
    if (parent) {
        advance(parent, task.time_ns);
        parent->children++;
    }
}

void not_sampled_note_exit(struct not_sampled *account, struct task task)
{
    struct process_account *process = find(account, task.pid);
    if (!process || process->has_exited)
        return;
    advance(process, task.time_ns);
    process->has_exited = true;
    struct process_account *parent = find(account, process->parent_pid);
    if (parent && parent->children) {
        advance(parent, task.time_ns);
        parent->children--;
    }
}

void not_sampled_note_sample(struct not_sampled *account, pid_t pid, int64_t weight_ns)
{
    struct process_account *process = find(account, pid);
    if (process)
        process->attributed_ns += weight_ns;
    if (account)
        account->attributed_ns += weight_ns;
}

/* Rounds to whole periods, and carries the remainder over to the next call. */
void not_sampled_enter(struct not_sampled *account, struct task task, int64_t amount_ns)
{
    if (!account || amount_ns <= 0 || !pipeline_process(account->pipeline, task.pid))
        return;
    not_sampled_note_sample(account, task.pid, amount_ns);
    account->remainder_ns += amount_ns;
    int64_t periods = (account->remainder_ns + account->period_ns / 2) / account->period_ns;
    account->remainder_ns -= periods * account->period_ns;
    if (periods)
        pipeline_add_not_sampled(account->pipeline, task, account->event,
                                 periods * account->period_ns);
}

/* The row gets the time of the process's previous reading. */
static void charge(struct not_sampled *account, int32_t pid, const struct process_account *process,
                   int64_t amount_ns)
{
    not_sampled_enter(account, (struct task){process->read_ns, pid}, amount_ns);
}

static int64_t due_ns(const struct not_sampled *account, const struct process_account *process,
                      bool is_final)
{
    int64_t deficit_ns = process->counted_ns - process->attributed_ns,
            period_ns = account->period_ns;
    if (account->is_unbiased) {
        double deviation_ns = sqrt((double)process->counted_ns * (double)period_ns);
        return deficit_ns > DEVIATIONS * (llround(deviation_ns) + period_ns) ? deficit_ns : 0;
    }
    return is_final
               ? deficit_ns
               : (deficit_ns - account->lag_ns - HELD_PERIODS * period_ns) / period_ns * period_ns;
}

/* Gives the deficit that those processes still have. */
static int64_t reconcile_living(struct not_sampled *account, const struct cpu_reading *reading,
                                int64_t time_ns)
{
    int64_t deficit_ns = 0;
    for (size_t i = 0; i < reading->count; i++) {
        int32_t pid = reading->processes[i].pid;
        struct process_account *process = find(account, pid);
        if (!process)
            continue;
        int64_t used_ns = reading->processes[i].cpu_ns - process->counted_ns;
        process->idle_share =
            1 - MIN(share_of((double)used_ns, (double)(time_ns - process->read_ns)), 1);
        process->counted_ns += used_ns;
        charge(account, pid, process,
               due_ns(account, process, reading->is_last || process->has_exited));
        deficit_ns += MAX(process->counted_ns - process->attributed_ns, 0);
        process->read_ns = process->advanced_ns = time_ns;
        process->unread_ns =
            process->has_exited ? MIN(MAX(process->unread_ns - used_ns, 0), LONGEST_TICK_NS) : 0;
    }
    return deficit_ns;
}

/* One that slept before its last reading most likely slept on. */
static int64_t estimate_deficit_ns(const struct process_account *process)
{
    double busy_share = MAX(1 - process->idle_share, LEAST_BUSY_SHARE);
    int64_t used_ns = process->counted_ns + llround(busy_share * (double)process->unread_ns);
    return MAX(used_ns - process->attributed_ns, NS_PER_US);
}

/* The perf events' count is exact, but lacks the end of each exit. The CPU clocks' total has that,
 * but moves in steps of 10 ms, which would be charged to whichever process was reaped just then. So
 * the clocks give only the difference. */
static int64_t find_missing_ns(struct not_sampled *account, const struct cpu_reading *reading,
                               int64_t known_ns, int64_t most_ns)
{
    if (!reading->by_events_ns)
        return reading->by_clocks_ns - known_ns;
    account->uncounted_ns =
        MAX(account->uncounted_ns, reading->by_clocks_ns - reading->by_events_ns);
    return MAX(reading->by_clocks_ns - known_ns,
               MIN(reading->by_events_ns + account->uncounted_ns - known_ns, most_ns));
}

/* Shares what the totals have over `known_ns` among the processes that the reading lacked, and
 * those that it caught in their exit, with a clock that lags. Drops the former. */
static void reconcile_exited(struct not_sampled *account, const struct cpu_reading *reading,
                             int64_t known_ns, int64_t time_ns)
{
    AUTO_VECTOR(int32_t) ended = {0};
    int64_t estimated_ns = 0;
    for (struct map_entry *entry = NULL; (entry = map_next(&account->processes, entry));) {
        const struct process_account *process = entry->pointer;
        if ((process->read_ns == time_ns && !process->unread_ns) ||
            !vector_push(&ended, (int32_t)entry->key))
            continue;
        not_sampled_note_exit(account, (struct task){time_ns, (int32_t)entry->key});
        estimated_ns += estimate_deficit_ns(process);
    }
    int64_t most_ns = MOST_OVER_ESTIMATE * estimated_ns + (int64_t)ended.count * LONGEST_TICK_NS;
    int64_t missing_ns = find_missing_ns(account, reading, known_ns, most_ns);
    double scale = share_of((double)missing_ns, (double)estimated_ns);
    for (size_t i = 0; i < ended.count; i++) {
        struct process_account *process = find(account, ended.items[i]);
        charge(account, ended.items[i], process,
               account->is_unbiased ? due_ns(account, process, true)
                                    : llround(scale * (double)estimate_deficit_ns(process)));
        process->unread_ns = 0;
        if (process->read_ns != time_ns) {
            free(process);
            map_remove(&account->processes, (uint64_t)ended.items[i]);
        }
    }
}

void not_sampled_reconcile(struct not_sampled *account, const struct cpu_reading *reading,
                           int64_t time_ns)
{
    if (!account)
        return;
    int64_t deficit_ns = reconcile_living(account, reading, time_ns);
    reconcile_exited(account, reading, account->attributed_ns + deficit_ns, time_ns);
    /* Such as the descendants of a setuid program, of which only the command's clocks know. */
    if (reading->is_last && account->command_pid && !account->is_unbiased)
        not_sampled_enter(account, (struct task){time_ns, account->command_pid},
                          reading->by_clocks_ns - account->attributed_ns);
}
