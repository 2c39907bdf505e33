/* Reads the registers that a walk needs from a halted target. */
#pragma once

#include "record/gdb/remote/rsp_client.h"
#include "record/gdb/remote/target_xml.h"

/* Fills a description that is empty but for `arch`, and checks that the target suits `arch`. */
bool registers_describe(struct target_xml *description, struct rsp_client *client,
                        struct error *err);

/* False without a program counter. With `pc_only`, no request is spent on other registers.
 * A register that the server declines is struck from the description. */
bool registers_read(struct target_xml *description, struct rsp_client *client, bool pc_only,
                    struct unwind_regs *regs);

/* RISC-V's mcycle, as wide as a register. False if the server does not offer it. */
bool registers_read_cycles(const struct target_xml *description, struct rsp_client *client,
                           uint64_t *cycles);
