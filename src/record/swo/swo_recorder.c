#include "record/swo/swo_recorder.h"

#include "base/quantity.h"
#include "os/clock.h"
#include "pipeline/swo/swo_stream.h"
#include "profile/idle_samples.h"
#include "record/firmware.h"
#include "record/gdb/remote/socket.h"

#define TICK_NS (150 * NS_PER_MS)
#define CONNECT_PATIENCE_NS (5 * NS_PER_SECOND)

enum { BLOCK_BYTES = 16 * 1024, ENOUGH_TO_ALIGN = 256 };

static const struct link_peer SWO_SERVER = {
    .name = "server of SWO",
    .example = "such as OpenOCD with `tpiu configure -output :PORT`",
    .on_close = "see its log",
};

/* Packets come far faster than samples by halting, so each tick adds one row for an address. */
struct listener {
    struct recording *recording;
    struct pipeline *pipeline;
    struct gdb_socket link;
    struct swo_stream stream;
    event_id event;
    struct map counts;       /* by address, since the last flush */
    uint64_t sleeps, losses; /* that have been flushed */
    uint64_t strays;         /* samples outside the firmware's code */
    bool is_aligned, failed;
    size_t held;
    uint8_t bytes[BLOCK_BYTES];
};

static void listener_fini(struct listener *listener)
{
    gdb_socket_close(&listener->link);
    swo_stream_fini(&listener->stream);
    map_fini(&listener->counts);
}

static void count_address(void *context, uint32_t address)
{
    struct listener *listener = context;
    struct map_entry *entry = map_put(&listener->counts, address & ~UINT32_C(1));
    if (entry)
        entry->number++;
    listener->failed |= !entry;
}

static void decode_held(struct listener *listener)
{
    struct cursor in = cursor_over(listener->bytes, listener->held);
    size_t taken = listener->is_aligned ? 0 : swo_stream_first_packet(&listener->stream, in);
    listener->is_aligned |= listener->held > 0;
    cursor_skip(&in, taken);
    taken += swo_stream_decode(&listener->stream, in);
    memmove(listener->bytes, listener->bytes + taken, listener->held -= taken);
}

static void add_samples(struct listener *listener, struct raw_sample sample, uint64_t count)
{
    sample.weight = sample.count = count;
    if (count)
        pipeline_add_sample(listener->pipeline, &sample);
}

static void flush_samples(struct listener *listener, struct task task)
{
    struct raw_sample sample = {task, listener->event, CPU_UNKNOWN, .has_address = true};
    for (struct map_entry *entry = NULL; (entry = map_next(&listener->counts, entry));) {
        sample.address = entry->key;
        add_samples(listener, sample, entry->number);
        listener->strays += swo_stream_is_code(&listener->stream, entry->key) ? 0 : entry->number;
    }
    map_fini(&listener->counts);
    uint64_t sleeps = listener->stream.packets[ITM_SLEEP_SAMPLE] - listener->sleeps;
    sample.has_address = false;
    sample.labels = sleeps ? profile_idle_labels(recording_profile(listener->recording)) : 0;
    add_samples(listener, sample, sleeps);
    listener->sleeps += sleeps;
}

static bool flush(struct listener *listener, int64_t now_ns, struct error *err)
{
    const struct task task = {now_ns, FIRMWARE_PID, FIRMWARE_PID};
    decode_held(listener);
    flush_samples(listener, task);
    swo_stream_flush_exceptions(&listener->stream, recording_profile(listener->recording),
                                listener->pipeline, task);
    uint64_t losses = listener->stream.packets[ITM_OVERFLOW] - listener->losses;
    if (losses)
        pipeline_add_loss(listener->pipeline,
                          (struct loss){now_ns, .count = losses, .cpu = CPU_UNKNOWN});
    listener->losses += losses;
    return !listener->failed || fail_memory(err);
}

static bool receive(struct listener *listener, int64_t until_ns, struct error *err)
{
    size_t size = sizeof listener->bytes - listener->held;
    if (!gdb_socket_receive(&listener->link, listener->bytes + listener->held, &size, until_ns,
                            stop_fd(recording_stop(listener->recording)), err))
        return false;
    listener->held += size;
    if (listener->is_aligned || listener->held >= ENOUGH_TO_ALIGN)
        decode_held(listener);
    return true;
}

static bool listen_until_over(struct listener *listener, struct error *err)
{
    struct recording *recording = listener->recording;
    for (int64_t now_ns = clock_monotonic_ns(); !recording_is_over(recording, now_ns);) {
        int64_t until_ns = MIN(now_ns + TICK_NS, MIN(recording_rotation_ns(recording),
                                                     recording_deadline_ns(recording)));
        bool ok;
        do {
            ok = receive(listener, until_ns, err);
            now_ns = clock_monotonic_ns();
        } while (ok && now_ns < until_ns && !recording_is_over(recording, now_ns));
        if (!flush(listener, MIN(now_ns, until_ns - 1), ok ? err : NULL) ||
            !recording_tick(recording, MIN(now_ns, until_ns), ok ? err : NULL) || !ok)
            return false;
        if (now_ns >= recording_rotation_ns(recording) && !recording_rotate(recording, err))
            return false;
    }
    return true;
}

static void report_doubts(const struct listener *listener, const char *elf)
{
    const struct monitor *monitor = recording_monitor(listener->recording);
    const uint64_t *packets = listener->stream.packets;
    swo_stream_report_gaps(&listener->stream, monitor);
    if (listener->strays)
        monitor_warn(
            monitor,
            "%s: %s of the samples lie outside the code of %s; name the build that was flashed",
            listener->link.address, quantity_share(listener->strays, packets[ITM_PC_SAMPLE]).text,
            elf);
    if (!packets[ITM_PC_SAMPLE] && !packets[ITM_SLEEP_SAMPLE] && !packets[ITM_EXCEPTION_ENTRY])
        recording_note(listener->recording, "firmware",
                       "neither PC samples nor exceptions came over SWO; turn them on in DWT_CTRL, "
                       "and the TPIU's formatter off");
}

bool swo_record(struct recording *recording, const char *address, const char *elf,
                struct error *err)
{
    AUTO(binary) *firmware = binary_open(elf, NULL, err);
    if (!firmware)
        return false;
    if (binary_facts(firmware)->arch != ARCH_ARM)
        return fail(err, "%s is for %s, and only a Cortex-M has SWO", elf,
                    arch_name(binary_facts(firmware)->arch));
    SCOPED(listener) listener = {recording,
                                 firmware_open_pipeline(recording, elf, ARCH_ARM, address, err),
                                 {.fd = -1},
                                 {address, firmware, count_address, &listener}};
    if (!listener.pipeline || !gdb_socket_open(&listener.link, address, &SWO_SERVER,
                                               clock_monotonic_ns() + CONNECT_PATIENCE_NS, err))
        return false;
    struct profile *profile = recording_profile(recording);
    listener.event = profile_intern_event(
        profile, (struct event){profile_intern_string(profile, "samples"),
                                profile_intern_string(profile, UNIT_COUNT), .period = 1});
    profile_set_property(profile, PROPERTY_FACT, FACT_METHOD, "SWO");
    if (!recording_start(recording, clock_monotonic_ns(), err))
        return false;
    bool ok = listen_until_over(&listener, err);
    report_doubts(&listener, elf);
    return ok;
}
