/* A thread with too few samples to show its loop, or with only one kind of work, joins the loop
 * that other threads have shown. */
#pragma once

#include "analysis/event_loop/loop_search.h"

/* Takes the branches as each thread found them. Sets `loop_size` and `is_root` anew, for the loops
 * that a thread has or could join; one of those may lie in another's root. False without memory. */
bool share_loops(struct search *search);
