#include "record/gdb/remote/server.h"

#include <stdio.h>

#include "base/numbers.h"
#include "base/text.h"

/* No server tells its name, but each lists its features in an order of its own. */
static enum server_kind kind_by_features(const char *features)
{
    static const char *const SIGNATURES[] = {
        [SERVER_PYOCD] = ";QStartNoAckMode+;qXfer:threads:read+",
        [SERVER_GDBSTUB] = ";vContSupported+;multiprocess+",
        [SERVER_BLACK_MAGIC] = ";qXfer:memory-map:read+;qXfer:features:read+;vContSupported+",
    };
    const char *after_first = features + strcspn(features, ";");
    for (size_t kind = SERVER_PYOCD; kind < COUNT_OF(SIGNATURES); kind++)
        if (text_starts_with(after_first, SIGNATURES[kind]))
            return kind;
    return SERVER_PLAIN;
}

/* The scan's command changed its name in release 1.10. */
static bool scan(struct rsp_client *client, struct buffer *report)
{
    static const char *const COMMANDS[] = {"swd_scan", "swdp_scan", "jtag_scan"};
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (rsp_client_command(client, COMMANDS[i], report))
            return true;
    return false;
}

static bool attach_to_first_target(struct gdb_server *server, const struct monitor *monitor,
                                   struct error *err)
{
    const char *address = rsp_client_address(server->client);
    SCOPED(buffer) report = {0};
    if (!scan(server->client, &report) || !rsp_client_ask_for_stop(server->client, "vAttach;1")) {
        const char *said = buffer_text(&report);
        return rsp_client_check(server->client, err) &&
               fail(err,
                    "%s: the server has no target, and a scan found none%s%.*s; check the "
                    "target's power and wiring, or start it again",
                    address, *said ? ": " : "", (int)strcspn(said, "\n"), said);
    }
    server->kind = SERVER_BLACK_MAGIC;
    if (strstr(buffer_text(&report), "\n 2 "))
        monitor_warn(monitor,
                     "%s lists several targets and serves one at a time, so Cairn samples "
                     "only the first",
                     address);
    return true;
}

static const char *what_resumes_on_leaving(const struct gdb_server *server)
{
    if (server->kind == SERVER_BLACK_MAGIC && !rsp_client_is_serial(server->client))
        return "Black Magic Debug";
    return server->kind == SERVER_PYOCD ? "pyOCD" : NULL;
}

static bool check_can_leave_halted(struct gdb_server *server, struct error *err)
{
    const char *name = what_resumes_on_leaving(server);
    if (!name || !server->leave_halted)
        return true;
    server->leave_halted = false;
    return fail(err, "%s: %s resumes the target when its client leaves; leave out --leave-halted",
                rsp_client_address(server->client), name);
}

/* False if one is no core. A server that knows the RTOS lists its tasks instead, by address. */
static bool add_threads(struct gdb_server *server, const char *list)
{
    for (char *end; *list; list = end + (*end == ',')) {
        unsigned long thread = strtoul(list, &end, 16);
        if (end == list || !thread || thread > MOST_CORES ||
            server->core_threads.count == MOST_CORES || !vector_push(&server->core_threads, thread))
            return false;
    }
    return true;
}

static void list_cores(struct gdb_server *server)
{
    const char *reply = rsp_client_ask_text(server->client, "qfThreadInfo");
    while (*reply == 'm' && reply[1] && add_threads(server, reply + 1))
        reply = rsp_client_ask_text(server->client, "qsThreadInfo");
    if (*reply == 'm' || server->core_threads.count == 1)
        server->core_threads.count = 0;
}

bool gdb_server_connect(struct gdb_server *server, const char *address,
                        const struct monitor *monitor, struct error *err)
{
    SCOPED(buffer) features = {0};
    if (!(server->client = rsp_client_open(address, monitor, &features, err)))
        return false;
    server->kind = kind_by_features(buffer_text(&features));
    if (server->kind == SERVER_GDBSTUB)
        rsp_client_resume_by_vcont(server->client);
    if (!rsp_client_ask_for_stop(server->client, "?") &&
        !(rsp_client_check(server->client, err) && attach_to_first_target(server, monitor, err)))
        return false;
    list_cores(server);
    return check_can_leave_halted(server, err) && rsp_client_check(server->client, err);
}

bool gdb_server_select_core(struct gdb_server *server, unsigned core)
{
    return !server->core_threads.count ||
           rsp_client_order(server->client, "Hg%x", server->core_threads.items[core]);
}

bool gdb_server_step_core(struct gdb_server *server, unsigned core)
{
    char request[32] = "s";
    if (server->core_threads.count)
        snprintf(request, sizeof request, "vCont;s:%x", server->core_threads.items[core]);
    return rsp_client_ask_for_stop(server->client, request);
}

void gdb_server_fini(struct gdb_server *server)
{
    struct rsp_client *client = server->client;
    vector_fini(&server->core_threads);
    if (!client)
        return;
    /* While the target runs, a Black Magic Probe listens for nothing but a request to halt. */
    bool detaches_to_resume = server->kind == SERVER_BLACK_MAGIC && !server->leave_halted;
    rsp_client_leave(client, server->leave_halted || detaches_to_resume);
    if (detaches_to_resume || server->kind == SERVER_GDBSTUB)
        rsp_client_order(client, "D");
    rsp_client_close(TAKE(server->client), server->leave_halted);
}
