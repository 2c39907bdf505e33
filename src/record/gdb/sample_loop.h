/* The loop that samples a connected target, and keeps account of its time. */
#pragma once

#include "record/gdb/stack_reader.h"
#include "record/gdb/suspension.h"
#include "record/gdb/target_registers.h"
#include "record/recording.h"

/* Cortex-M's program counter sample register, and what it holds besides addresses. */
#define DWT_PCSR UINT32_C(0xe000101c)
#define PCSR_NOT_IMPLEMENTED 0
#define PCSR_NO_ADDRESS UINT32_MAX

/* The firmware's one process and thread. */
enum { FIRMWARE_PID = 1 };

enum sampling_method { HALT_FOR_STACK, HALT_FOR_PC, READ_PCSR };

/* All is borrowed. */
struct sample_loop_options {
    struct recording *recording;
    struct pipeline *pipeline;
    struct rsp_client *client;
    struct target_xml *description;
    const struct memory_map *image;
    const struct suspension *suspension;
    enum sampling_method method;
    uint64_t rate_hz;
};

/* Starts the recording, and samples until it is over. */
bool sample_loop_run(const struct sample_loop_options *sampling, struct error *err);

bool pcsr_read(struct rsp_client *client, uint32_t *value);
