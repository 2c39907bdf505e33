#include "record/gdb/sample_loop.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/quantity.h"
#include "os/clock.h"
#include "record/gdb/gdb_recorder.h"
#include "record/gdb/pace.h"

#define TICK_NS (150 * NS_PER_MS)

enum { MOST_MISSES_IN_A_ROW = 50 };

struct sample_loop {
    struct sample_loop_options with;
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

bool pcsr_read(struct rsp_client *client, uint32_t *value)
{
    uint8_t bytes[sizeof *value];
    if (!rsp_client_read_memory(client, DWT_PCSR, bytes, sizeof bytes))
        return false;
    struct cursor in = cursor_over(bytes, sizeof bytes);
    *value = cursor_u32(&in);
    return true;
}

static struct raw_sample sample_at(const struct sample_loop *loop, int64_t time_ns)
{
    return (struct raw_sample){
        .task = {time_ns, FIRMWARE_PID, FIRMWARE_PID}, .event = loop->event, .cpu = CPU_UNKNOWN};
}

static void add_sample(struct sample_loop *loop, const struct raw_sample *sample)
{
    struct samples *rows = &recording_profile(loop->with.recording)->samples;
    size_t before = rows->rows;
    pipeline_add_sample(loop->with.pipeline, sample);
    /* A walk that lost its connection half way says nothing about the firmware. */
    if (!rsp_client_check(loop->with.client, NULL))
        rows->rows = before;
    loop->unweighed += rows->rows - before;
    loop->samples += rows->rows - before;
    loop->misses_in_a_row = 0;
}

static bool count_miss(struct sample_loop *loop, const char *cause, struct error *err)
{
    if (!rsp_client_check(loop->with.client, err))
        return false;
    struct loss loss = {.time_ns = clock_monotonic_ns(), .count = 1, .cpu = CPU_UNKNOWN};
    pipeline_add_loss(loop->with.pipeline, loss);
    return ++loop->misses_in_a_row < MOST_MISSES_IN_A_ROW ||
           fail(err, "%s: %s", rsp_client_address(loop->with.client), cause);
}

/* A stop that the target made by itself, as at a breakpoint, is a biased place and gives no
 * sample. */
static bool pass_over_stop(struct sample_loop *loop, struct error *err)
{
    if (!loop->told_of_stops)
        monitor_warn(recording_monitor(loop->with.recording),
                     "%s: the target stopped by itself, as at a breakpoint; Cairn resumes it, and "
                     "takes no sample of such stops",
                     rsp_client_address(loop->with.client));
    loop->told_of_stops = true;
    return count_miss(loop,
                      "the target stops as soon as it is resumed; look for a breakpoint or a "
                      "fault with a debugger",
                      err);
}

static bool sample_pcsr(struct sample_loop *loop, int64_t now_ns, struct error *err)
{
    uint32_t value;
    bool was_read = pcsr_read(loop->with.client, &value);
    if (!rsp_client_is_running(loop->with.client)) /* it stopped during the read */
        return pass_over_stop(loop, err);
    if (!was_read)
        return count_miss(loop, "DWT_PCSR can no longer be read; check the probe", err);
    struct raw_sample sample = sample_at(loop, now_ns);
    /* Address 0 holds no code, and OpenOCD gives zeros for a read that failed. */
    sample.has_address = value != PCSR_NO_ADDRESS && value != PCSR_NOT_IMPLEMENTED;
    sample.address = value & ~UINT32_C(1);
    loop->without_address += !sample.has_address;
    add_sample(loop, &sample);
    return true;
}

static bool sample_halted(struct sample_loop *loop, int64_t now_ns, struct error *err)
{
    bool pc_only = loop->with.method == HALT_FOR_PC;
    struct unwind_regs regs;
    rsp_client_halt(loop->with.client);
    if (!registers_read(loop->with.description, loop->with.client, pc_only, &regs))
        return count_miss(loop, "the server gives no registers; see its log", err);
    struct stack_memory stack = stack_reader_begin(&loop->stack);
    struct raw_sample sample = sample_at(loop, now_ns);
    sample.has_address = true;
    sample.address = unwind_regs_pc(&regs) & ~UINT64_C(1);
    sample.regs = pc_only ? NULL : &regs;
    sample.stack = pc_only ? NULL : &stack;
    add_sample(loop, &sample);
    return true;
}

static bool take_sample(struct sample_loop *loop, int64_t now_ns, struct error *err)
{
    struct rsp_client *client = loop->with.client;
    bool ok = !rsp_client_is_running(client)   ? pass_over_stop(loop, err)
              : loop->with.method == READ_PCSR ? sample_pcsr(loop, now_ns, err)
                                               : sample_halted(loop, now_ns, err);
    if (!rsp_client_is_running(client)) {
        /* Halting and resuming are taken to reach the target equally late. */
        loop->halted_ns += clock_monotonic_ns() - now_ns;
        rsp_client_resume(client);
    }
    return ok && rsp_client_check(client, err);
}

/* The new samples share the new running time equally. If each weighed its own interval, a pause of
 * the host would look like a hot spot of the firmware. */
static void weigh_samples(struct sample_loop *loop, int64_t now_ns)
{
    struct samples *rows = &recording_profile(loop->with.recording)->samples;
    int64_t running_ns = now_ns - loop->start_ns - loop->halted_ns;
    for (; loop->unweighed; loop->unweighed--) {
        int64_t weight = (running_ns - loop->weighed_ns) / (int64_t)loop->unweighed;
        rows->weight[rows->rows - loop->unweighed] = weight;
        loop->weighed_ns += weight;
    }
}

static void state_facts(const struct sample_loop *loop, int64_t now_ns)
{
    struct profile *profile = recording_profile(loop->with.recording);
    double elapsed_ns = now_ns - loop->start_ns;
    char text[32];
    snprintf(text, sizeof text, "%.1f Hz", share_of(loop->samples * 1e9, elapsed_ns));
    profile_set_property(profile, PROPERTY_FACT, FACT_RATE_REACHED, text);
    profile_set_property(profile, PROPERTY_FACT, FACT_HALTED,
                         quantity_share(loop->halted_ns, elapsed_ns).text);
    snprintf(text, sizeof text, "%" PRIu64, loop->without_address);
    if (loop->without_address)
        profile_set_property(profile, PROPERTY_FACT, FACT_NO_ADDRESS, text);
}

static bool tick(struct sample_loop *loop, int64_t now_ns, struct error *err)
{
    weigh_samples(loop, now_ns);
    state_facts(loop, now_ns);
    return recording_tick(loop->with.recording, now_ns, err);
}

/* Each interval has its own running time and facts. */
static bool rotate(struct sample_loop *loop, int64_t now_ns, struct error *err)
{
    weigh_samples(loop, now_ns);
    state_facts(loop, now_ns);
    /* Running time that no sample stands for yet goes to the next. */
    loop->start_ns += loop->weighed_ns + loop->halted_ns;
    loop->weighed_ns = loop->halted_ns = 0;
    loop->samples = loop->without_address = 0;
    return recording_rotate(loop->with.recording, err);
}

/* Sets `now_ns` to the last moment before any failure. */
static bool sample_until_over(struct sample_loop *loop, int64_t *now_ns, struct error *err)
{
    struct recording *recording = loop->with.recording;
    struct rsp_client *client = loop->with.client;
    struct pace pace = pace_start(loop->with.rate_hz, loop->with.method != READ_PCSR, *now_ns);
    int64_t due_ns = pace_next(&pace, *now_ns, 0), tick_ns = *now_ns + TICK_NS;
    for (;;) {
        rsp_client_wait(client, MIN(MIN(due_ns, tick_ns), recording_deadline_ns(recording)),
                        stop_fd(recording_stop(recording)));
        int64_t woken_ns = *now_ns = clock_monotonic_ns();
        if (woken_ns >= recording_rotation_ns(recording)) {
            if (!rotate(loop, woken_ns, err))
                return false;
            continue;
        }
        if (!rsp_client_check(client, err) || recording_is_over(recording, woken_ns))
            return rsp_client_check(client, NULL);
        if (woken_ns >= due_ns || !rsp_client_is_running(client)) {
            int64_t halted_ns = loop->halted_ns;
            if (!take_sample(loop, woken_ns, err)) {
                loop->halted_ns = halted_ns;
                return false;
            }
            *now_ns = clock_monotonic_ns();
            due_ns = pace_next(&pace, *now_ns, *now_ns - woken_ns);
        }
        if (*now_ns >= tick_ns) {
            tick_ns = *now_ns + TICK_NS;
            if (!tick(loop, *now_ns, err))
                return false;
            loop->start_ns += suspension_allow(loop->with.suspension);
        }
    }
}

bool sample_loop_run(const struct sample_loop_options *sampling, struct error *err)
{
    struct recording *recording = sampling->recording;
    struct profile *profile = recording_profile(recording);
    struct event event = {.name = profile_intern_string(profile, "target-time"),
                          .unit = profile_intern_string(profile, UNIT_NANOSECONDS)};
    struct sample_loop loop = {
        .with = *sampling,
        .stack = {sampling->client, sampling->image, recording_monitor(recording)},
        .event = profile_intern_event(profile, event),
    };
    rsp_client_resume(sampling->client);
    int64_t now_ns = loop.start_ns = clock_monotonic_ns();
    if (!rsp_client_check(sampling->client, err) || !recording_start(recording, now_ns, err))
        return false;
    bool ok = sample_until_over(&loop, &now_ns, err);
    return tick(&loop, now_ns, ok ? err : NULL) && ok;
}
