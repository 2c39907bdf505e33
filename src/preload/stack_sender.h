/* Sends a sample with its thread's registers and stack, for the recorder to unwind. */
#pragma once

#include "preload/channel.h"

/* Call it once, on the main thread. */
void stack_sender_init(void);

/* Of `sample`, set the kind, the block, the period and the thread. The channel is open. False if
 * the ring had no room. */
bool stack_sender_send(struct heap_sample *sample);
