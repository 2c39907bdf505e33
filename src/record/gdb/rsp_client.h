/*
 * A target behind a GDB server: halting it, resuming it and reading from it. There is no way to
 * write to it, not even qCRC, for which servers put code in the target's RAM.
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

/* The arguments are borrowed. The target is halted on success. */
struct rsp_client *rsp_client_open(const char *address, bool leave_halted,
                                   const struct monitor *monitor, struct error *err);

/* Leaves the target running or halted, as was asked, even after a failure if it can. */
void rsp_client_free(struct rsp_client *client);
DEFINE_AUTO(rsp_client);

bool rsp_client_check(const struct rsp_client *client, struct error *err);
const char *rsp_client_address(const struct rsp_client *client);

bool rsp_client_is_running(const struct rsp_client *client);
void rsp_client_halt(struct rsp_client *client);
void rsp_client_resume(struct rsp_client *client);

/* Lets the target run until that time of CLOCK_MONOTONIC, until `wake_fd` is readable, or until it
 * stops by itself. */
void rsp_client_wait(struct rsp_client *client, int64_t until_ns, int wake_fd);

bool rsp_client_read_memory(struct rsp_client *client, uint64_t address, uint8_t *bytes,
                            size_t size);

/* Reads one word to learn whether the server does so while the target runs. */
bool rsp_client_reads_while_running(struct rsp_client *client, uint64_t address);

/* These give hexadecimal digits, until the next call, or none if the target declines. */
struct cursor rsp_client_read_registers(struct rsp_client *client);
struct cursor rsp_client_read_register(struct rsp_client *client, unsigned number);

/* Appends a document of the target's description. False if there is none of that name. */
bool rsp_client_read_description(struct rsp_client *client, const char *name, struct buffer *to);
