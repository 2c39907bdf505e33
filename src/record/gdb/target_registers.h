/* Reads the registers that a walk needs from a halted target. */
#pragma once

#include "record/gdb/rsp_client.h"
#include "record/gdb/target_xml.h"

/* Fills a description that is empty but for `arch`, and checks that the target suits `arch`. */
bool registers_describe(struct target_xml *description, struct rsp_client *client,
                        struct error *err);

/* False without a program counter. With `pc_only`, no request is spent on other registers.
 * A register that the server declines is struck from the description. */
bool registers_read(struct target_xml *description, struct rsp_client *client, bool pc_only,
                    struct unwind_regs *regs);
