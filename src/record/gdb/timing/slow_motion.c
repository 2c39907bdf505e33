#include "record/gdb/timing/slow_motion.h"

#include "base/numbers.h"
#include "record/gdb/timing/qemu.h"

/* With the usual drag and -icount shift=5, work runs at about this part of a board's speed. */
#define USUAL_SPEED 0.15
enum { MOST_DRAG = 1024 };
enum { DRAG_OF_AN_INSTRUCTION = 10 }; /* what it costs without any */
enum { HALTS_A_REVIEW = 32 };
#define SHORTEST_TIMED_RUN_NS (400 * NS_PER_US)

static void set_drag(struct slow_motion *motion, unsigned drag)
{
    qemu_set_drag(motion->server->client, motion->drag, drag);
    motion->speed *=
        (double)(motion->drag + DRAG_OF_AN_INSTRUCTION) / (drag + DRAG_OF_AN_INSTRUCTION);
    motion->drag = drag;
}

void slow_motion_set_least_drag(struct slow_motion *motion, unsigned drag)
{
    if (motion->is_on && drag != motion->least_drag)
        set_drag(motion, motion->least_drag = drag);
}

void slow_motion_start(struct slow_motion *motion)
{
    motion->is_on = true;
    qemu_slow_down(motion->server->client);
    slow_motion_set_least_drag(motion, USUAL_DRAG);
    motion->speed = USUAL_SPEED;
    if (gdb_server_core_count(motion->server) > 1)
        slow_motion_set_least_drag(motion, DRAG_WITH_CORES);
    target_clock_read(motion->clock, 0, &(int64_t){0});
}

void slow_motion_fini(struct slow_motion *motion)
{
    if (motion->is_on)
        qemu_restore(motion->server);
    motion->is_on = false;
}

/* Slows down while much of the work is estimated, and speeds up again in a long burst. */
static void review_pace(struct slow_motion *motion)
{
    struct pace_review review = motion->review;
    if (!motion->has_slept || ++motion->review.halts < HALTS_A_REVIEW)
        return;
    motion->review = (struct pace_review){0};
    if (!review.has_slept)
        set_drag(motion, MAX(motion->drag / 2, motion->least_drag));
    else if (review.estimated_ns >= review.timed_ns / 4)
        set_drag(motion, MIN(motion->drag * 2, MOST_DRAG));
}

static void follow_median(double *median, double value)
{
    static const double STEP = 1.06;
    *median = *median <= 0 ? value : value > *median ? *median * STEP : *median / STEP;
}

static bool any_awake(const struct slow_motion *motion, const struct core_sighting *cores)
{
    for (unsigned core = 0; core < gdb_server_core_count(motion->server); core++)
        if (!cores[core].sleeps)
            return true;
    return false;
}

static bool read_clock(struct slow_motion *motion, double run_ns, unsigned awake_ends,
                       int64_t *advance_ns)
{
    double expected_ns = awake_ends == 2   ? motion->speed * run_ns
                         : awake_ends == 1 ? MIN(run_ns, motion->usual_run_ns) / 2
                                           : run_ns;
    return target_clock_read(motion->clock, expected_ns, advance_ns) && motion->clock->has_advanced;
}

/* The host's time is sleep + work / speed, and the target's is sleep + work. */
static int64_t estimate_work_ns(const struct slow_motion *motion, double run_ns, int64_t elapsed_ns)
{
    double speed = MIN(motion->speed, 0.5);
    return MIN(MAX((int64_t)((run_ns - (double)elapsed_ns) * speed / (1 - speed)), 0), elapsed_ns);
}

static struct timed_run time_run(struct slow_motion *motion, double run_ns, unsigned awake_ends)
{
    static const double FASTEST_WORK = 3; /* times the usual speed: beyond lies a whole sleep */
    struct timed_run run = {0};
    bool is_all_work = awake_ends == 2;
    int64_t usual_work_ns = (int64_t)(motion->speed * run_ns * awake_ends / 2);
    if (!read_clock(motion, run_ns, awake_ends, &run.elapsed_ns)) {
        run.elapsed_ns = run.work_ns = usual_work_ns;
    } else {
        double speed = (double)run.elapsed_ns / run_ns;
        if (is_all_work)
            follow_median(&motion->speed, speed);
        is_all_work &= !motion->has_slept || speed < FASTEST_WORK * motion->speed;
        if (is_all_work)
            run.work_ns = run.elapsed_ns;
        else if (motion->omits_sleep)
            run.work_ns = run.elapsed_ns = MIN(run.elapsed_ns, usual_work_ns);
        else
            run.work_ns = estimate_work_ns(motion, run_ns, run.elapsed_ns);
    }
    *(is_all_work ? &motion->review.timed_ns : &motion->review.estimated_ns) += run.work_ns;
    motion->estimated_ns += is_all_work ? 0 : run.work_ns;
    motion->elapsed_ns += run.elapsed_ns;
    return run;
}

/* A reading costs a fifth of a sample. So at the highest rates, and while the target never sleeps,
 * some runs get an advance at the usual speed, which the next reading settles. */
static struct timed_run time_or_advance(struct slow_motion *motion, int64_t run_ns,
                                        unsigned awake_ends)
{
    motion->untimed_run_ns += MAX(run_ns, 1);
    if (!motion->has_slept && motion->untimed_run_ns < SHORTEST_TIMED_RUN_NS) {
        int64_t work_ns = (int64_t)(motion->speed * (double)run_ns);
        motion->advanced_ns += work_ns;
        return (struct timed_run){work_ns, work_ns};
    }
    struct timed_run run = time_run(motion, (double)motion->untimed_run_ns, awake_ends);
    int64_t settled_ns = MIN(motion->advanced_ns, run.work_ns);
    motion->advanced_ns -= settled_ns;
    motion->untimed_run_ns = 0;
    return (struct timed_run){run.elapsed_ns - settled_ns, run.work_ns - settled_ns};
}

static bool has_moved(const struct slow_motion *motion, unsigned core)
{
    return motion->before[core].registers_hash != motion->now[core].registers_hash;
}

static bool works(const struct core_sighting *sighting)
{
    return sighting->account && !sighting->sleeps;
}

static unsigned count_working_samples(const struct slow_motion *motion, bool only_moved)
{
    unsigned count = 0;
    for (unsigned core = 0; core < gdb_server_core_count(motion->server); core++)
        if (!only_moved || has_moved(motion, core))
            count += works(&motion->before[core]) + works(&motion->now[core]);
    return count;
}

static int64_t credit_work(struct slow_motion *motion, const struct core_sighting *sighting,
                           int64_t time_ns)
{
    if (!time_ns || !works(sighting))
        return 0;
    time_accounts_credit(motion->accounts, sighting->account, time_ns);
    return time_ns;
}

static void credit_sleep(struct slow_motion *motion, unsigned core, int64_t time_ns)
{
    const struct core_sighting *now = &motion->now[core];
    motion->owed_sleep_ns[core] += time_ns;
    if (!now->sleeps || !now->account)
        return;
    time_accounts_credit(motion->accounts, now->account, motion->owed_sleep_ns[core]);
    motion->owed_sleep_ns[core] = 0;
}

/* A loop may leave the registers as they were, so if no core has moved, all count. */
static void share_out(struct slow_motion *motion, struct timed_run *run)
{
    bool only_moved = count_working_samples(motion, true);
    unsigned samples = count_working_samples(motion, only_moved);
    run->unsampled_ns = samples ? 0 : run->work_ns;
    for (unsigned core = 0; core < gdb_server_core_count(motion->server); core++) {
        bool has_part = samples && (!only_moved || has_moved(motion, core));
        int64_t part_ns = has_part ? run->work_ns / samples : 0;
        int64_t own_ns = credit_work(motion, &motion->before[core], part_ns) +
                         credit_work(motion, &motion->now[core], part_ns) +
                         (core ? 0 : run->unsampled_ns);
        credit_sleep(motion, core,
                     run->elapsed_ns - (motion->now[core].sleeps ? own_ns : run->work_ns));
        motion->before[core] = motion->now[core];
        motion->now[core].account = 0;
    }
}

struct timed_run slow_motion_weigh(struct slow_motion *motion, int64_t run_ns, bool is_paused)
{
    bool is_awake = any_awake(motion, motion->now), was_awake = any_awake(motion, motion->before);
    motion->has_slept |= !is_awake;
    motion->review.has_slept |= !is_awake;
    follow_median(&motion->usual_run_ns, (double)run_ns);
    struct timed_run run = time_or_advance(motion, run_ns, was_awake + is_awake);
    if (is_paused)
        run = (struct timed_run){0};
    share_out(motion, &run);
    review_pace(motion);
    return run;
}

void slow_motion_close_accounts(struct slow_motion *motion)
{
    for (unsigned core = 0; core < gdb_server_core_count(motion->server); core++)
        motion->before[core].account = 0;
}

bool slow_motion_knows_sleep(const struct slow_motion *motion)
{
    return motion->estimated_ns <= motion->elapsed_ns / 8;
}
