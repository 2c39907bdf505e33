/*
 * A process that tidies up if Cairn is killed outright. No server does: the target would stay
 * halted, or run into a breakpoint, and QEMU would stay slow. The guardian shares the connection,
 * and sleeps until the thread that started it dies.
 */
#pragma once

#include <sys/types.h>

#include "record/gdb/image/memory_map.h"
#include "record/gdb/remote/server.h"

struct guardian {
    pid_t pid; /* 0 if there is none */
};

bool guardian_start(struct guardian *guardian, struct gdb_server *server,
                    const struct memory_map *image, struct error *err);

/* Ends the process, which has then done nothing. */
void guardian_fini(struct guardian *guardian);
