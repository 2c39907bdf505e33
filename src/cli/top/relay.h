/*
 * Keeps a command off the screen. What it would write to the terminal goes to one of its own, and
 * from there to a small process that holds it back or passes it on. That process outlasts Cairn,
 * however Cairn ends, for as long as anything can still write. Of what it holds back, it keeps
 * at least the latest 16 MiB, and tells of any that it drops.
 */
#pragma once

#include "cli/record/launch.h"

struct relay;

/* Call it before there are threads. It starts by passing on. */
struct relay *relay_new(struct error *err);
/* Returns once all that has been written so far has been passed on. */
void relay_free(struct relay *relay);
DEFINE_AUTO(relay);

/* launch_init(), with the command's streams turned away from the terminal: it reads nothing. */
bool relay_launch(struct relay *relay, struct launch *launch, const struct record_request *request,
                  struct error *err);

/* Each returns once it holds, or has passed on what it held. NULL does nothing. */
void relay_hold(struct relay *relay);
void relay_pass(struct relay *relay);

/* How many bytes it holds; 0 for NULL. */
uint64_t relay_held_bytes(struct relay *relay);
