/* What only QEMU's server offers. All of it changes the emulator, and none of it the target. */
#pragma once

#include <sys/types.h>

#include "base/numbers.h"
#include "record/gdb/remote/server.h"

/* Whether the server is a QEMU that runs with -icount. */
bool qemu_counts_instructions(struct rsp_client *client);

/* The thread that runs the first core; 0 unless it is proved to be one of this machine and of this
 * PID namespace. */
pid_t qemu_host_thread(struct rsp_client *client);

/* The frequency of the clock that a Cortex-M's SysTick counts; 0 if it does not say. */
double qemu_systick_hz(struct rsp_client *client);

/* Translating one instruction at a time, QEMU runs some thirty times slower. With -icount the
 * firmware cannot tell. */
void qemu_slow_down(struct rsp_client *client);

/* Slows it down further, by the same time for every instruction. The drag is a number of
 * breakpoints that are never hit, and that QEMU goes through before each. */
void qemu_set_drag(struct rsp_client *client, unsigned old_drag, unsigned drag);

/* With sleep=off, the clock jumps to the next timer at each sleep and at each stop that the target
 * makes by itself. This adds a timer of a short period, so that no jump is longer, and a sleep
 * takes enough of the host's time for halts to find it. False if QEMU declines. */
bool qemu_bound_jumps(struct rsp_client *client);
#define QEMU_BOUNDED_JUMP_NS (10 * NS_PER_US)

/* Halts the target, and undoes all that this header can do. */
void qemu_restore(struct gdb_server *server);

/* Makes the target stop before each write to that word, or no longer. */
bool qemu_watch_writes(struct rsp_client *client, uint64_t address, unsigned size, bool watch);

bool qemu_break_at(struct rsp_client *client, uint64_t address, bool breaks);

/* Begins a step in which the clock runs and interrupts are taken, so that a sleeping core stops
 * where it wakes. End it once the target has halted: other steps hold off both. */
void qemu_start_step_to_wake(struct rsp_client *client);
void qemu_end_step_to_wake(struct rsp_client *client);

/* After a stop at a watched write, lets it happen, and halts right behind it. The clock gains a
 * little meanwhile, in which the firmware has not run. */
void qemu_pass_write(struct rsp_client *client, uint64_t address, unsigned size);

/* A request to halt may overtake the report of a watchpoint's hit. QEMU then forgets the hit only
 * in part, and aborts when the write is made. Call this after a halt at an instruction that may be
 * such a write: it has the hit reported after all, if there was one. */
void qemu_report_overtaken_hit(struct rsp_client *client, uint64_t pc);
