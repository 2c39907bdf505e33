#include "record/gdb/gdb_recorder.h"

#include <inttypes.h>

#include "base/quantity.h"
#include "record/firmware.h"
#include "record/gdb/guardian.h"
#include "record/gdb/sample_loop.h"
#include "record/gdb/verify_image.h"

enum { DEFAULT_RATE_HZ = 999 };

static const char *const METHOD_NAMES[] = {
    [HALT_FOR_STACK] = "halting", [HALT_FOR_PC] = "halting for the PC", [READ_PCSR] = "DWT_PCSR"};

static void check_code(const struct sampler_options *sampling)
{
    uint64_t address;
    if (!image_differs(sampling->rtos->image, sampling->server->client, &address))
        return;
    SCOPED(buffer) message = {0};
    buffer_printf(&message,
                  "%s differs from the code in the target at 0x%" PRIx64 ", so names and stacks "
                  "may be wrong; flash it, or name the build that was flashed",
                  sampling->rtos->image->path, address);
    monitor_warn(recording_monitor(sampling->recording), "%s", buffer_text(&message));
    profile_set_property(recording_profile(sampling->recording), PROPERTY_NOTE, "firmware",
                         buffer_text(&message));
}

/* Why DWT_PCSR cannot be used, or NULL. On another processor its address could be a
 * peripheral's. */
static const char *what_rules_out_pcsr(const struct sampler_options *sampling)
{
    uint32_t value;
    if (!sampling->description->is_cortex_m && !sampling->rtos->image->is_cortex_m)
        return "only a Cortex-M has DWT_PCSR";
    if (gdb_server_core_count(sampling->server) > 1)
        return "DWT_PCSR tells of one core only";
    if (!rsp_client_read_u32(sampling->server->client, DWT_PCSR, &value) ||
        value == PCSR_NOT_IMPLEMENTED)
        return "the target has no DWT_PCSR, or its DWT is off";
    rsp_client_resume(sampling->server->client);
    if (!rsp_client_reads_while_running(sampling->server->client, DWT_PCSR))
        return "the server does not read DWT_PCSR while the target runs";
    return NULL;
}

static enum sampling_method choose_pc_method(const struct sampler_options *sampling)
{
    const char *reason = what_rules_out_pcsr(sampling);
    if (!reason || !rsp_client_check(sampling->server->client, NULL))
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

static bool add_given_ram(struct memory_map *image, const struct gdb_options *options,
                          struct error *err)
{
    struct address_span given = {options->ram_start, options->ram_end};
    return given.start >= given.end || vector_push(&image->ram, given) || fail_memory(err);
}

static bool check_kernel(struct recording *recording, const struct rtos *rtos,
                         const struct gdb_options *options, struct error *err)
{
    if ((errno = rtos->image->file->resource_errno))
        return fail_errno(err, "cannot read %s", options->elf);
    if (options->wall && !rtos->kind)
        return fail(
            err, "%s: --wall needs FreeRTOS, Zephyr or ThreadX, and it holds none; leave that out",
            options->elf);
    if (!rtos->kind || rtos->has_layout || options->no_tasks || options->pc_only)
        return true;
    struct error lack;
    error_set(&lack, ERROR_FAILURE,
              "%s has no debug information on %s's structures, so its tasks cannot be told apart; "
              "build the kernel with -g, which adds nothing to the flash",
              options->elf, rtos->kind->name);
    if (options->wall)
        return fail_as(err, &lack);
    recording_note(recording, NOTE_TASKS, lack.message);
    return true;
}

static void state_facts(const struct sampler_options *sampling)
{
    struct profile *profile = recording_profile(sampling->recording);
    unsigned cores = gdb_server_core_count(sampling->server);
    profile_set_property(profile, PROPERTY_FACT, FACT_METHOD, METHOD_NAMES[sampling->method]);
    if (sampling->rtos->has_layout)
        profile_set_property(profile, PROPERTY_FACT, FACT_RTOS, sampling->rtos->kind->name);
    if (cores > 1)
        profile_set_property(profile, PROPERTY_FACT, FACT_CORES, quantity_count(cores).text);
}

bool gdb_record(struct recording *recording, const struct gdb_options *options, struct error *err)
{
    /* All that can fail without the target does so before the target is touched. */
    AUTO(memory_map) *image = memory_map_open(options->elf, err);
    struct pipeline *pipeline =
        image ? firmware_open_pipeline(recording, options->elf, image->arch, options->address, err)
              : NULL;
    if (!pipeline || !add_given_ram(image, options, err))
        return false;

    const struct rtos rtos = rtos_find(image, !options->no_tasks && !options->pc_only);
    if (!check_kernel(recording, &rtos, options, err))
        return false;

    SCOPED(target_xml) description = {.arch = image->arch, .has_arm_state = image->has_arm_state};
    SCOPED(suspension) suspension = suspension_defer();
    SCOPED(gdb_server) server = {options->leave_halted};
    SCOPED(guardian) guardian = {0};
    if (!gdb_server_connect(&server, options->address, recording_monitor(recording), err) ||
        !guardian_start(&guardian, &server, image, err) ||
        !registers_describe(&description, server.client, err))
        return false;
    struct sampler_options sampling = {recording,    pipeline, &server,
                                       &description, &rtos,    .wall = options->wall};
    check_code(&sampling);
    sampling.method = options->pc_only ? choose_pc_method(&sampling) : HALT_FOR_STACK;
    state_facts(&sampling);
    if (!sample_loop_run(&sampling, options->rate_hz ? options->rate_hz : DEFAULT_RATE_HZ,
                         &suspension, err))
        return false;
    warn_of_guesses(recording, image);
    if (options->leave_halted) /* gdb_server_fini() would halt too, but could not report failure */
        rsp_client_halt(server.client);
    return rsp_client_check(server.client, err);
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
