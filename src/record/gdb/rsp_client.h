/*
 * A target behind a GDB server: halting it, resuming it and reading from it. There is no way to
 * write to it, not even qCRC, for which servers put code in the target's RAM.
 *
 * The first failure sticks, and makes later calls do nothing: see remote_check(). A target that
 * merely declines a read is no failure.
 */
#pragma once

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/monitor.h"

struct remote;

/* The arguments are borrowed. The target is halted on success. */
struct remote *remote_open(const char *address, bool leave_halted, const struct monitor *monitor,
                           struct error *err);

/* Leaves the target running or halted, as was asked, even after a failure if it can. */
void remote_free(struct remote *remote);
DEFINE_AUTO(remote);

bool remote_check(const struct remote *remote, struct error *err);
const char *remote_address(const struct remote *remote);

bool remote_is_running(const struct remote *remote);
void remote_halt(struct remote *remote);
void remote_resume(struct remote *remote);

/* Lets the target run until that time of CLOCK_MONOTONIC, until `wake_fd` is readable, or until it
 * stops by itself. */
void remote_wait(struct remote *remote, int64_t until_ns, int wake_fd);

bool remote_read_memory(struct remote *remote, uint64_t address, uint8_t *bytes, size_t size);

/* Reads one word to learn whether the server does so while the target runs. */
bool remote_reads_while_running(struct remote *remote, uint64_t address);

/* These give hexadecimal digits, until the next call, or none if the target declines. */
struct cursor remote_read_registers(struct remote *remote);
struct cursor remote_read_register(struct remote *remote, unsigned number);

/* Appends a document of the target's description. False if there is none of that name. */
bool remote_read_description(struct remote *remote, const char *name, struct buffer *to);
