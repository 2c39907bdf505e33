#include "record/gdb/gdb_recorder.h"

#include <inttypes.h>

#include "base/text.h"
#include "record/gdb/sample_loop.h"
#include "record/gdb/verify_image.h"

enum { DEFAULT_RATE_HZ = 999 };

static const char *const METHOD_NAMES[] = {
    [HALT_FOR_STACK] = "halting", [HALT_FOR_PC] = "halting for the PC", [READ_PCSR] = "DWT_PCSR"};

static void check_code(const struct sample_loop_options *sampling)
{
    uint64_t address;
    if (!image_differs(sampling->image, sampling->client, &address))
        return;
    SCOPED(buffer) message = {0};
    buffer_printf(&message,
                  "%s differs from the code in the target at 0x%" PRIx64 ", so names and stacks "
                  "may be wrong; flash it, or name the build that was flashed",
                  sampling->image->path, address);
    monitor_warn(recording_monitor(sampling->recording), "%s", buffer_text(&message));
    profile_set_property(recording_profile(sampling->recording), PROPERTY_NOTE, "firmware",
                         buffer_text(&message));
}

/* Why DWT_PCSR cannot be used, or NULL. On another processor its address could be a
 * peripheral's. */
static const char *what_rules_out_pcsr(const struct sample_loop_options *sampling)
{
    uint32_t value;
    if (!sampling->description->is_cortex_m && !sampling->image->is_cortex_m)
        return "only a Cortex-M has DWT_PCSR";
    if (!pcsr_read(sampling->client, &value) || value == PCSR_NOT_IMPLEMENTED)
        return "the target has no DWT_PCSR, or its DWT is off";
    rsp_client_resume(sampling->client);
    if (!rsp_client_reads_while_running(sampling->client, DWT_PCSR))
        return "the server does not read DWT_PCSR while the target runs";
    return NULL;
}

static enum sampling_method choose_pc_method(const struct sample_loop_options *sampling)
{
    const char *reason = what_rules_out_pcsr(sampling);
    if (!reason || !rsp_client_check(sampling->client, NULL))
        return READ_PCSR;
    monitor_warn(recording_monitor(sampling->recording),
                 "%s, so each sample halts the target for its program counter", reason);
    profile_set_property(recording_profile(sampling->recording), PROPERTY_FACT, FACT_METHOD_REASON,
                         reason);
    return HALT_FOR_PC;
}

static void warn_of_guesses(struct recording *recording, const struct memory_map *image)
{
    const struct recording_totals *totals = recording_totals(recording);
    if (totals->walks.guessed > totals->walks.samples / 2)
        monitor_warn(recording_monitor(recording),
                     "most stacks pass through code for which %s has no unwind rules, so their "
                     "frames are guesses; build with -g, which adds nothing to the flash",
                     image->path);
}

static struct pipeline *open_pipeline(struct recording *recording, const struct memory_map *image,
                                      struct error *err)
{
    const struct task task = {.pid = FIRMWARE_PID, .tid = FIRMWARE_PID};
    struct pipeline *pipeline = recording_open_pipeline(recording, image->arch, false, err);
    if (!pipeline)
        return NULL;
    pipeline_rename(pipeline, task, text_base_name(image->path));
    return pipeline_map_image(pipeline, task, image->path, err) ? pipeline : NULL;
}

static bool add_given_ram(struct memory_map *image, const struct gdb_options *options,
                          struct error *err)
{
    struct address_span given = {options->ram_start, options->ram_end};
    return given.start >= given.end || vector_push(&image->ram, given) || fail_memory(err);
}

bool gdb_record(struct recording *recording, const struct gdb_options *options, struct error *err)
{
    /* All that can fail without the target does so before the target is touched. */
    AUTO(memory_map) *image = memory_map_open(options->elf, err);
    struct pipeline *pipeline = image ? open_pipeline(recording, image, err) : NULL;
    if (!pipeline || !add_given_ram(image, options, err))
        return false;

    SCOPED(buffer) target = {0};
    buffer_printf(&target, "%s at %s", options->elf, options->address);
    if (target.failed)
        return fail_memory(err);

    SCOPED(target_xml) description = {.arch = image->arch};
    SCOPED(suspension) suspension = suspension_defer();
    AUTO(rsp_client) *client =
        rsp_client_open(options->address, options->leave_halted, recording_monitor(recording), err);
    if (!client || !registers_describe(&description, client, err))
        return false;
    struct sample_loop_options sampling = {recording,    pipeline, client,
                                           &description, image,    &suspension};
    check_code(&sampling);
    sampling.method = options->pc_only ? choose_pc_method(&sampling) : HALT_FOR_STACK;
    sampling.rate_hz = options->rate_hz ? options->rate_hz : DEFAULT_RATE_HZ;

    struct profile *profile = recording_profile(recording);
    profile_set_property(profile, PROPERTY_FACT, FACT_TARGET, buffer_text(&target));
    profile_set_property(profile, PROPERTY_FACT, FACT_METHOD, METHOD_NAMES[sampling.method]);
    if (!sample_loop_run(&sampling, err))
        return false;
    warn_of_guesses(recording, image);
    if (options->leave_halted)
        rsp_client_halt(client); /* rsp_client_free() would too, but could not say if it failed */
    return rsp_client_check(client, err);
}

void gdb_summarize(const struct profile *profile, struct buffer *line)
{
    const char *rate = profile_property(profile, PROPERTY_FACT, FACT_RATE_REACHED);
    const char *halted = profile_property(profile, PROPERTY_FACT, FACT_HALTED);
    const char *no_address = profile_property(profile, PROPERTY_FACT, FACT_NO_ADDRESS);
    if (rate && halted)
        buffer_printf(line, "reached %s, with the target halted for %s of the time", rate, halted);
    if (no_address)
        buffer_printf(line, "%s%s of the samples had no address, as when the core sleeps",
                      line->size ? "; " : "", no_address);
}
