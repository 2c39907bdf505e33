/*
 * How waits, their wakers and spans stand in a profile: as rows of events, with labels. So the
 * file, merging and the exports know nothing of them. See docs/file-format.md.
 */
#pragma once

#include "profile/profile.h"

#define EVENT_WAITING "waiting"
/* A row is the waker's thread and stack, at the very end of the wait, with the wait's weight. */
#define EVENT_WAKEUPS "wakeups"
/* A row's one frame has the span's name. Short ones that came fast share a row, with their mean. */
#define EVENT_SPANS "spans"

#define KEY_OBJECT "object"         /* of a wait */
#define KEY_WOKEN_BY "woken_by"     /* of a wait that no thread of the target ended */
#define KEY_WOKE "woke"             /* of a wakeup: the ID of the thread that had waited */
#define KEY_SPAN "span"             /* of all that happens inside one, and of its own row */
#define KEY_GOROUTINE "goroutine"   /* beside that, in Go, whose spans change threads */
#define KEY_UNFINISHED "unfinished" /* of a span that was not seen to end */

/* The note of a profile whose counts of spans and probes are lower bounds. */
#define NOTE_LATE_PROBES "late_probes"

/* Wakeups and spans describe the other rows, and are no samples themselves. */
bool event_is_context(const struct profile *profile, event_id event);
