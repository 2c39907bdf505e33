/* Sends a sample with its thread's stack: walked where the rules for that are known, and otherwise
 * copied for the recorder to unwind. */
#pragma once

#include "preload/channel.h"

/* Call it once, on the main thread. */
void stack_sender_init(void);

/* Of `sample`, set the kind, the block, the period and the thread. `caller` is where the allocator
 * was called from. The channel is open. False if the ring had no room. */
bool stack_sender_send(struct heap_sample *sample, const void *caller);
