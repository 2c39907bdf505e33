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
    struct recording *recording;
    struct pipeline *pipeline;
    struct rsp_client *client;
    struct sampler *sampler;
    enum sampling_method method;
    uint64_t rate_hz;
    const struct suspension *suspension;
    int64_t start_ns;   /* moved on by the time that Cairn was suspended */
    int64_t halted_ns;  /* in all */
    int64_t counted_ns; /* up to here the sampler knows how long the target has run */
    uint64_t samples, without_address;
    unsigned misses_in_a_row;
    bool yielded_nothing; /* the last halt did, and was no miss either */
    bool told_of_stops;
};

static void count_run(struct sample_loop *loop, int64_t now_ns)
{
    sampler_add_run(loop->sampler, now_ns - loop->counted_ns);
    loop->counted_ns = now_ns;
}

static bool count_sample(struct sample_loop *loop)
{
    loop->samples++;
    loop->misses_in_a_row = 0;
    return true;
}

static bool count_miss(struct sample_loop *loop, const char *cause, struct error *err)
{
    if (!rsp_client_check(loop->client, err))
        return false;
    struct loss loss = {.time_ns = clock_monotonic_ns(), .count = 1, .cpu = CPU_UNKNOWN};
    pipeline_add_loss(loop->pipeline, loss);
    return ++loop->misses_in_a_row < MOST_MISSES_IN_A_ROW ||
           fail(err, "%s: %s", rsp_client_address(loop->client), cause);
}

/* A stop that the target made by itself, as at a breakpoint, is a biased place and gives no
 * sample. */
static bool pass_over_stop(struct sample_loop *loop, struct error *err)
{
    if (!loop->told_of_stops)
        monitor_warn(recording_monitor(loop->recording),
                     "%s: the target stopped by itself, as at a breakpoint; Cairn resumes it, and "
                     "takes no sample of such stops",
                     rsp_client_address(loop->client));
    loop->told_of_stops = true;
    return count_miss(loop,
                      "the target stops as soon as it is resumed; look for a breakpoint or a "
                      "fault with a debugger",
                      err);
}

static bool sample_pcsr(struct sample_loop *loop, int64_t now_ns, struct error *err)
{
    uint32_t value;
    bool was_read = rsp_client_read_u32(loop->client, DWT_PCSR, &value);
    if (!rsp_client_is_running(loop->client)) /* it stopped during the read */
        return pass_over_stop(loop, err);
    if (!was_read)
        return count_miss(loop, "DWT_PCSR can no longer be read; check the probe", err);
    /* Address 0 holds no code, and OpenOCD gives zeros for a read that failed. */
    uint32_t address = value == PCSR_NO_ADDRESS ? 0 : value & ~UINT32_C(1);
    loop->without_address += !address;
    sampler_add_address(loop->sampler, now_ns, address);
    return count_sample(loop);
}

static bool sample_halted(struct sample_loop *loop, int64_t now_ns, struct error *err)
{
    enum halt_yield yield = sampler_take(loop->sampler, now_ns);
    loop->yielded_nothing = yield == YIELDED_NOTHING;
    if (yield == YIELDED_NO_REGISTERS)
        return count_miss(loop, "the server gives no registers; see its log", err);
    return loop->yielded_nothing || count_sample(loop);
}

/* Halting and resuming are taken to reach the target equally late. */
static void resume(struct sample_loop *loop, int64_t halted_at_ns)
{
    loop->counted_ns = clock_monotonic_ns();
    loop->halted_ns += loop->counted_ns - halted_at_ns;
    rsp_client_resume(loop->client);
}

static bool take_sample(struct sample_loop *loop, int64_t now_ns, struct error *err)
{
    struct rsp_client *client = loop->client;
    bool is_unasked = !rsp_client_is_running(client) && !sampler_expects_stop(loop->sampler);
    count_run(loop, now_ns);
    bool ok = is_unasked                  ? pass_over_stop(loop, err)
              : loop->method == READ_PCSR ? sample_pcsr(loop, now_ns, err)
                                          : sample_halted(loop, now_ns, err);
    if (!rsp_client_is_running(client))
        resume(loop, now_ns);
    return ok && rsp_client_check(client, err);
}

static void state_facts(const struct sample_loop *loop, int64_t now_ns)
{
    struct profile *profile = recording_profile(loop->recording);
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

static void settle(struct sample_loop *loop, int64_t now_ns, bool ends_profile)
{
    count_run(loop, MAX(now_ns, loop->counted_ns));
    sampler_settle(loop->sampler, now_ns, ends_profile);
    state_facts(loop, now_ns);
}

static bool tick(struct sample_loop *loop, int64_t now_ns, struct error *err)
{
    settle(loop, now_ns, false);
    if (!recording_tick(loop->recording, now_ns, err))
        return false;
    if (!suspension_is_pending())
        return true;
    sampler_let_go(loop->sampler);
    int64_t suspended_ns = suspension_allow(loop->suspension);
    loop->start_ns += suspended_ns;
    loop->counted_ns += suspended_ns;
    return true;
}

/* Each interval has its own facts. */
static bool rotate(struct sample_loop *loop, int64_t now_ns, struct error *err)
{
    settle(loop, MIN(now_ns, recording_rotation_ns(loop->recording)), true);
    loop->start_ns = now_ns;
    loop->halted_ns = 0;
    loop->samples = loop->without_address = 0;
    return recording_rotate(loop->recording, err);
}

/* Sets `now_ns` to the last moment before any failure. */
static bool sample_until_over(struct sample_loop *loop, int64_t *now_ns, struct error *err)
{
    struct recording *recording = loop->recording;
    struct rsp_client *client = loop->client;
    struct pace pace = pace_start(loop->rate_hz, loop->method != READ_PCSR, *now_ns);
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
            due_ns = loop->yielded_nothing ? pace_put_off(&pace, *now_ns, *now_ns - woken_ns)
                                           : pace_next(&pace, *now_ns, *now_ns - woken_ns);
        }
        if (*now_ns >= tick_ns) {
            tick_ns = *now_ns + TICK_NS;
            if (!tick(loop, *now_ns, err))
                return false;
        }
    }
}

bool sample_loop_run(const struct sampler_options *sampling, uint64_t rate_hz,
                     const struct suspension *suspension, struct error *err)
{
    AUTO(sampler) *sampler = sampler_new(sampling, err);
    struct sample_loop loop = {sampling->recording,
                               sampling->pipeline,
                               sampling->server->client,
                               sampler,
                               sampling->method,
                               rate_hz,
                               suspension};
    if (!sampler)
        return false;
    if (sampling->rtos->has_layout)
        sampler_survey(sampler, 0);
    rsp_client_resume(loop.client);
    int64_t now_ns = loop.start_ns = loop.counted_ns = clock_monotonic_ns();
    if (!rsp_client_check(loop.client, err) || !recording_start(loop.recording, now_ns, err))
        return false;
    bool ok = sample_until_over(&loop, &now_ns, err);
    if (ok && sampling->rtos->has_layout) {
        count_run(&loop, now_ns);
        sampler_survey(sampler, now_ns);
        rsp_client_resume(loop.client);
    }
    settle(&loop, now_ns, true);
    return recording_tick(loop.recording, now_ns, ok ? err : NULL) && ok;
}
