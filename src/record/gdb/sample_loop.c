#include "record/gdb/sample_loop.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/quantity.h"
#include "os/clock.h"
#include "record/gdb/gdb_recorder.h"
#include "record/gdb/pace.h"

#define TICK_NS (150 * NS_PER_MS)

enum { MOST_MISSES_IN_A_ROW = 50 };

struct sampler {
    struct sampling with;
    struct stack_reader stack;
    event_id event;
    int64_t start_ns;   /* moved on by the time that Cairn was suspended */
    int64_t halted_ns;  /* in all */
    int64_t weighed_ns; /* the running time that the samples so far stand for */
    size_t unweighed;   /* the profile's last rows */
    uint64_t samples, without_address;
    unsigned misses_in_a_row;
    bool told_of_stops;
};

bool pcsr_read(struct remote *remote, uint32_t *value)
{
    uint8_t bytes[sizeof *value];
    if (!remote_read_memory(remote, DWT_PCSR, bytes, sizeof bytes))
        return false;
    struct cursor in = cursor_over(bytes, sizeof bytes);
    *value = cursor_u32(&in);
    return true;
}

static struct raw_sample sample_at(const struct sampler *sampler, int64_t time_ns)
{
    return (struct raw_sample){
        .task = {time_ns, FIRMWARE_PID, FIRMWARE_PID}, .event = sampler->event, .cpu = CPU_UNKNOWN};
}

static void add_sample(struct sampler *sampler, const struct raw_sample *sample)
{
    struct samples *rows = &recording_profile(sampler->with.recording)->samples;
    size_t before = rows->rows;
    pipeline_add_sample(sampler->with.pipeline, sample);
    /* A walk that lost its connection half way says nothing about the firmware. */
    if (!remote_check(sampler->with.remote, NULL))
        rows->rows = before;
    sampler->unweighed += rows->rows - before;
    sampler->samples += rows->rows - before;
    sampler->misses_in_a_row = 0;
}

static bool count_miss(struct sampler *sampler, const char *cause, struct error *err)
{
    if (!remote_check(sampler->with.remote, err))
        return false;
    struct loss loss = {.time_ns = clock_monotonic_ns(), .count = 1, .cpu = CPU_UNKNOWN};
    pipeline_add_loss(sampler->with.pipeline, loss);
    return ++sampler->misses_in_a_row < MOST_MISSES_IN_A_ROW ||
           fail(err, "%s: %s", remote_address(sampler->with.remote), cause);
}

/* Where a target stops by itself is no fair sample. */
static bool pass_over_stop(struct sampler *sampler, struct error *err)
{
    if (!sampler->told_of_stops)
        monitor_warn(recording_monitor(sampler->with.recording),
                     "%s: the target stopped by itself, as at a breakpoint; Cairn resumes it, and "
                     "takes no sample of such stops",
                     remote_address(sampler->with.remote));
    sampler->told_of_stops = true;
    return count_miss(sampler,
                      "the target stops as soon as it is resumed; look for a breakpoint or a "
                      "fault with a debugger",
                      err);
}

static bool sample_pcsr(struct sampler *sampler, int64_t now_ns, struct error *err)
{
    uint32_t value;
    bool was_read = pcsr_read(sampler->with.remote, &value);
    if (!remote_is_running(sampler->with.remote)) /* it stopped during the read */
        return pass_over_stop(sampler, err);
    if (!was_read)
        return count_miss(sampler, "DWT_PCSR can no longer be read; check the probe", err);
    struct raw_sample sample = sample_at(sampler, now_ns);
    /* Address 0 holds no code, and OpenOCD gives zeros for a read that failed. */
    sample.has_address = value != PCSR_NO_ADDRESS && value != PCSR_NOT_IMPLEMENTED;
    sample.address = value & ~UINT32_C(1);
    sampler->without_address += !sample.has_address;
    add_sample(sampler, &sample);
    return true;
}

static bool sample_halted(struct sampler *sampler, int64_t now_ns, struct error *err)
{
    bool pc_only = sampler->with.method == HALT_FOR_PC;
    struct unwind_regs regs;
    remote_halt(sampler->with.remote);
    if (!registers_read(sampler->with.description, sampler->with.remote, pc_only, &regs))
        return count_miss(sampler, "the server gives no registers; see its log", err);
    struct stack_memory stack = stack_reader_begin(&sampler->stack);
    struct raw_sample sample = sample_at(sampler, now_ns);
    sample.has_address = true;
    sample.address = unwind_regs_pc(&regs) & ~UINT64_C(1);
    sample.regs = pc_only ? NULL : &regs;
    sample.stack = pc_only ? NULL : &stack;
    add_sample(sampler, &sample);
    return true;
}

static bool take_sample(struct sampler *sampler, int64_t now_ns, struct error *err)
{
    struct remote *remote = sampler->with.remote;
    bool ok = !remote_is_running(remote)          ? pass_over_stop(sampler, err)
              : sampler->with.method == READ_PCSR ? sample_pcsr(sampler, now_ns, err)
                                                  : sample_halted(sampler, now_ns, err);
    if (!remote_is_running(remote)) {
        /* Halting and resuming are taken to reach the target equally late. */
        sampler->halted_ns += clock_monotonic_ns() - now_ns;
        remote_resume(remote);
    }
    return ok && remote_check(remote, err);
}

/* The new samples share the new running time equally. Were each to weigh its own interval, a
 * hiccup of this machine would pass for a hot spot of the firmware. */
static void weigh_samples(struct sampler *sampler, int64_t now_ns)
{
    struct samples *rows = &recording_profile(sampler->with.recording)->samples;
    int64_t running_ns = now_ns - sampler->start_ns - sampler->halted_ns;
    for (; sampler->unweighed; sampler->unweighed--) {
        int64_t weight = (running_ns - sampler->weighed_ns) / (int64_t)sampler->unweighed;
        rows->weight[rows->rows - sampler->unweighed] = weight;
        sampler->weighed_ns += weight;
    }
}

static void state_facts(const struct sampler *sampler, int64_t now_ns)
{
    struct profile *profile = recording_profile(sampler->with.recording);
    double elapsed_ns = now_ns - sampler->start_ns;
    char text[32];
    snprintf(text, sizeof text, "%.1f Hz", share_of(sampler->samples * 1e9, elapsed_ns));
    profile_set_property(profile, PROPERTY_FACT, FACT_RATE_REACHED, text);
    profile_set_property(profile, PROPERTY_FACT, FACT_HALTED,
                         quantity_share(sampler->halted_ns, elapsed_ns).text);
    snprintf(text, sizeof text, "%" PRIu64, sampler->without_address);
    if (sampler->without_address)
        profile_set_property(profile, PROPERTY_FACT, FACT_NO_ADDRESS, text);
}

static bool tick(struct sampler *sampler, int64_t now_ns, struct error *err)
{
    weigh_samples(sampler, now_ns);
    state_facts(sampler, now_ns);
    return recording_tick(sampler->with.recording, now_ns, err);
}

/* Each interval has its own running time and facts. */
static bool cut(struct sampler *sampler, int64_t now_ns, struct error *err)
{
    weigh_samples(sampler, now_ns);
    state_facts(sampler, now_ns);
    /* Running time that no sample stands for yet goes to the next. */
    sampler->start_ns += sampler->weighed_ns + sampler->halted_ns;
    sampler->weighed_ns = sampler->halted_ns = 0;
    sampler->samples = sampler->without_address = 0;
    return recording_cut(sampler->with.recording, err);
}

/* Leaves in `now_ns` the last moment at which all was well. */
static bool sample_until_over(struct sampler *sampler, int64_t *now_ns, struct error *err)
{
    struct recording *recording = sampler->with.recording;
    struct remote *remote = sampler->with.remote;
    struct pace pace =
        pace_start(sampler->with.rate_hz, sampler->with.method != READ_PCSR, *now_ns);
    int64_t due_ns = pace_next(&pace, *now_ns, 0), tick_ns = *now_ns + TICK_NS;
    for (;;) {
        remote_wait(remote, MIN(MIN(due_ns, tick_ns), recording_deadline_ns(recording)),
                    stop_fd(recording_stop(recording)));
        int64_t woken_ns = *now_ns = clock_monotonic_ns();
        if (woken_ns >= recording_cut_ns(recording)) {
            if (!cut(sampler, woken_ns, err))
                return false;
            continue;
        }
        if (!remote_check(remote, err) || recording_is_over(recording, woken_ns))
            return remote_check(remote, NULL);
        if (woken_ns >= due_ns || !remote_is_running(remote)) {
            int64_t halted_ns = sampler->halted_ns;
            if (!take_sample(sampler, woken_ns, err)) {
                sampler->halted_ns = halted_ns;
                return false;
            }
            *now_ns = clock_monotonic_ns();
            due_ns = pace_next(&pace, *now_ns, *now_ns - woken_ns);
        }
        if (*now_ns >= tick_ns) {
            tick_ns = *now_ns + TICK_NS;
            if (!tick(sampler, *now_ns, err))
                return false;
            sampler->start_ns += suspension_allow(sampler->with.suspension);
        }
    }
}

bool sampler_run(const struct sampling *sampling, struct error *err)
{
    struct recording *recording = sampling->recording;
    struct profile *profile = recording_profile(recording);
    struct event event = {.name = profile_intern_string(profile, "target-time"),
                          .unit = profile_intern_string(profile, UNIT_NANOSECONDS)};
    struct sampler sampler = {
        .with = *sampling,
        .stack = {sampling->remote, sampling->image, recording_monitor(recording)},
        .event = profile_intern_event(profile, event),
    };
    remote_resume(sampling->remote);
    int64_t now_ns = sampler.start_ns = clock_monotonic_ns();
    if (!remote_check(sampling->remote, err) || !recording_start(recording, now_ns, err))
        return false;
    bool ok = sample_until_over(&sampler, &now_ns, err);
    return tick(&sampler, now_ns, ok ? err : NULL) && ok;
}
