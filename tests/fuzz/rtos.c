/*
 * The sampler of firmware, with its readers of a kernel's tasks and of an emulator's clock. The
 * parts are: a byte of options and what QEMU's monitor says; the changes of emulator.h; and the
 * firmware.
 */
#include "fuzz/emulator.h"
#include "fuzz/targets.h"
#include "record/firmware.h"
#include "record/gdb/sampler.h"
#include "support/c/unit.h"

enum { MOST_HALTS = 256, HALTS_A_TICK = 16 };
enum { OPTION_ICOUNT = 1, OPTION_TWO_CORES = 2, OPTION_WALL = 4, OPTION_FAST = 8 };

static void check_profile(const struct profile *profile)
{
    for (size_t row = 0; row < profile->samples.rows; row++)
        require(profile->samples.weight[row] >= 0);
    for (size_t id = 1; id < profile->threads.count; id++)
        require(profile->threads.items[id].stack.used <= profile->threads.items[id].stack.size);
}

/* As sample_loop_run(), without the host's clock. */
static void sample(const struct sampler_options *options, struct emulator *emulator, int64_t run_ns)
{
    AUTO(sampler) *sampler = sampler_new(options, NULL);
    int64_t now_ns = 1;
    require(sampler && recording_start(options->recording, now_ns, NULL));
    for (int halt = 1; halt <= MOST_HALTS && emulator_run(emulator); halt++) {
        rsp_client_resume(options->server->client);
        sampler_add_run(sampler, run_ns);
        sampler_take(sampler, now_ns += run_ns);
        if (halt % HALTS_A_TICK == 0)
            sampler_settle(sampler, now_ns, false);
    }
    if (options->rtos->has_layout)
        sampler_survey(sampler, now_ns);
    sampler_settle(sampler, now_ns, true);
    check_profile(recording_profile(options->recording));
}

void fuzz_rtos(struct cursor in)
{
    struct cursor text = fuzz_next_part(&in), changes = fuzz_next_part(&in);
    uint8_t choice = cursor_u8(&text);
    fuzz_put_file("/firmware", in);
    AUTO(memory_map) *image = memory_map_open("/firmware", NULL);
    AUTO(recording) *recording = image ? recording_new(&(struct recording_options){0}, NULL) : NULL;
    struct pipeline *pipeline =
        recording ? firmware_open_pipeline(recording, "/firmware", image->arch, "", NULL) : NULL;
    if (!pipeline)
        return;
    const struct rtos rtos = rtos_find(image, true);
    SCOPED(emulator) emulator = {.image = image,
                                 .counts_instructions = choice & OPTION_ICOUNT,
                                 .has_two_cores = choice & OPTION_TWO_CORES,
                                 .monitor_text = text,
                                 .changes = changes};
    emulator_start(&emulator);
    SCOPED(target_xml) description = {image->arch, image->has_arm_state};
    SCOPED(gdb_server) server = {0};
    require(gdb_server_connect(&server, "emulator", NULL, NULL));
    const struct sampler_options options = {
        recording,    pipeline, &server,
        &description, &rtos,    .wall = rtos.has_layout && choice & OPTION_WALL};
    if (registers_describe(&description, server.client, NULL))
        sample(&options, &emulator, choice & OPTION_FAST ? 100 * NS_PER_US : 5 * NS_PER_MS);
}
