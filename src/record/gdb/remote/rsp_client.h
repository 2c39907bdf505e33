/*
 * A target behind a GDB server: halting it, resuming it and reading from it. Nothing writes to it,
 * not even qCRC, for which servers put code in the target's RAM.
 *
 * The first failure sticks, and makes later calls do nothing: see rsp_client_check(). A target that
 * merely declines a read is no failure.
 */
#pragma once

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/monitor.h"

struct rsp_client;

/* The address and the monitor are borrowed. Appends the server's answer to qSupported. NULL
 * only when memory runs out. */
struct rsp_client *rsp_client_open(const char *address, const struct monitor *monitor,
                                   struct buffer *features, struct error *err);

/* For a copy of the client in another process, when the one that used it has died at any point of
 * the conversation. Halts the target, and gives no more warnings. */
void rsp_client_take_over(struct rsp_client *client);
int rsp_client_fd(const struct rsp_client *client);

/* Halts or resumes the target for the last time, even after a failure if it can. */
void rsp_client_leave(struct rsp_client *client, bool halted);

/* With `holds_line`, a serial device's DTR stays as it is, so that the probe notices nothing. */
void rsp_client_close(struct rsp_client *client, bool holds_line);

bool rsp_client_check(const struct rsp_client *client, struct error *err);
const char *rsp_client_address(const struct rsp_client *client);
bool rsp_client_is_serial(const struct rsp_client *client);

/* The reply, until the next call; "" for a refusal. */
const char *rsp_client_ask_text(struct rsp_client *client, const char *request);
/* Whether the reply is "OK". */
bool rsp_client_order(struct rsp_client *client, const char *format, ...) PRINTF_LIKE(2);
/* Whether the reply is that the target has halted, and not that there is none. */
bool rsp_client_ask_for_stop(struct rsp_client *client, const char *request);
/* Runs a short command of the server's own, as GDB's `monitor` does, and appends what it prints. */
bool rsp_client_command(struct rsp_client *client, const char *command, struct buffer *output);

bool rsp_client_is_at_watchpoint(const struct rsp_client *client);
/* Resumes a target that is about to stop by itself, and waits for that. False if it had to be
 * halted instead. */
bool rsp_client_run_to_stop(struct rsp_client *client);
bool rsp_client_is_running(const struct rsp_client *client);
void rsp_client_halt(struct rsp_client *client);
void rsp_client_resume(struct rsp_client *client);
/* The same by another request, such as a step. */
void rsp_client_resume_by(struct rsp_client *client, const char *request);
/* For a server that takes the plain request to mean one core only. */
void rsp_client_resume_by_vcont(struct rsp_client *client);

/* Lets the target run until that time of CLOCK_MONOTONIC, until `wake_fd` is readable, or until it
 * stops by itself. */
void rsp_client_wait(struct rsp_client *client, int64_t until_ns, int wake_fd);

bool rsp_client_read_memory(struct rsp_client *client, uint64_t address, uint8_t *bytes,
                            size_t size);

bool rsp_client_read_u32(struct rsp_client *client, uint64_t address, uint32_t *value);

/* Reads one word to learn whether the server does so while the target runs. */
bool rsp_client_reads_while_running(struct rsp_client *client, uint64_t address);

/* These give hexadecimal digits, until the next call, or none if the target declines. */
struct cursor rsp_client_read_registers(struct rsp_client *client);
struct cursor rsp_client_read_register(struct rsp_client *client, unsigned number);

/* Appends a document of the target's description. False if there is none of that name. */
bool rsp_client_read_description(struct rsp_client *client, const char *name, struct buffer *to);
