/*
 * Keeps a command off the screen. What it would write to the terminal goes to one of its own, and
 * from there to a small process that holds it back or passes it on. That process outlasts Cairn,
 * however Cairn ends, for as long as anything can still write. Of what it holds back, it keeps
 * the latest 16 MiB, and tells of any that it drops.
 */
#pragma once

#include "cli/record/launch.h"

struct child_output {
    int orders_fd; /* -1 without a command */
};

/* launch_init(), with the command's streams turned away from the terminal: it reads nothing.
 * Call it before there are threads. The relay process starts by passing on. */
bool child_output_launch(struct child_output *child_output, struct launch *launch,
                         const struct record_request *request, struct error *err);

/* Returns once it holds, or has passed on all that has been written. Gives the bytes held. */
uint64_t child_output_hold(const struct child_output *child_output, bool holds);

/* Passes on what it holds. */
void child_output_fini(struct child_output *child_output);
