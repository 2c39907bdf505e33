/* The debuginfod servers in DEBUGINFOD_URLS. Their library is loaded at the first request. */
#pragma once

#include "base/cleanup.h"
#include "base/monitor.h"

struct debug_server;

bool debug_server_is_set(void);

/* NULL when none is set, which every function here accepts. `monitor` is borrowed. */
struct debug_server *debug_server_new(const struct monitor *monitor);
void debug_server_free(struct debug_server *server);
DEFINE_AUTO(debug_server);

enum debug_artifact { ARTIFACT_DEBUG_FILE, ARTIFACT_EXECUTABLE };

/* A descriptor of the file, or -1. `name` is for progress. A server that cannot be reached, or that
 * passes the time limit, gets one warning and no more requests. Any thread may call it. */
int debug_server_fetch(struct debug_server *server, enum debug_artifact artifact,
                       const char *build_id, const char *name);
