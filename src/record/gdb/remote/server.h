/*
 * A session with a GDB server. Servers differ in how they must be approached and left:
 *
 *     QEMU, OpenOCD      Keep the target as it is when the connection closes. After a detach, QEMU
 *                        runs whatever was asked, and OpenOCD stays halted.
 *     pyOCD              Resumes the target when its client leaves, in any way.
 *     gdbstub (probe-rs) Fails if the connection closes without a detach, which changes nothing.
 *                        It fails too at a plain "c", which it takes to resume one core alone.
 *     Black Magic Probe  Has no target until it has scanned and attached. It resumes the target at
 *                        a detach, and detaches when DTR drops or its socket closes.
 */
#pragma once

#include "base/vector.h"
#include "record/gdb/remote/rsp_client.h"

enum { MOST_CORES = 256 };

enum server_kind { SERVER_PLAIN, SERVER_PYOCD, SERVER_GDBSTUB, SERVER_BLACK_MAGIC };

/* Set `leave_halted`; the rest starts as zeros. */
struct gdb_server {
    bool leave_halted;
    struct rsp_client *client;
    enum server_kind kind;
    VECTOR(uint32_t) core_threads; /* the server's thread for each core; empty for one core */
};

/* The arguments are borrowed. The target is halted on success. Finish the server either way. */
bool gdb_server_connect(struct gdb_server *server, const char *address,
                        const struct monitor *monitor, struct error *err);

/* Leaves the target running or halted, as was asked, even after a failure if it can. */
void gdb_server_fini(struct gdb_server *server);

static inline unsigned gdb_server_core_count(const struct gdb_server *server)
{
    return server->core_threads.count ? server->core_threads.count : 1;
}

/* Makes a core, counted from 0, the one whose registers are read. */
bool gdb_server_select_core(struct gdb_server *server, unsigned core);

/* Runs one instruction of a core. False if the server cannot. */
bool gdb_server_step_core(struct gdb_server *server, unsigned core);
