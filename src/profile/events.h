/*
 * Joins like events: the spellings of one event in different files, and its halves on a hybrid CPU.
 * Also decides which events can be added or compared, and which are shown. Failures stick in the
 * profile that is changed.
 */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* Makes one event of those that a hybrid CPU counts apart on each kind of core. */
void events_join_core_kinds(struct profile *profile);

/* If the shown events have no sample and another has, shows that one. Finalize the profile
 * after. */
void events_show_sampled(struct profile *profile);

/*
 * For each event of `from`, the event of `into` that is the same, or NO_EVENT. That is the one of
 * its name and unit, or else another spelling of it. Events that either profile holds side by side,
 * such as "cycles:u" and "cycles:k", stay apart. The caller frees it; NULL when memory runs out.
 */
event_id *events_pair(const struct profile *into, const struct profile *from);

/* Names an event that now holds several spellings by what they measure, if that name is free. */
void events_generalize_name(struct profile *profile, event_id id);

/* In both profiles, shows the events that `leader` shows and `follower` has too, and finalizes
 * them. If there is none, `*found` is false and nothing changes. */
bool events_show_shared(struct profile *leader, struct profile *follower, bool *found,
                        struct error *err);

/* Appends such as "cpu-clock + waiting" to an empty buffer, and gives that back. */
struct buffer *events_spell_shown(const struct profile *profile, struct buffer *names);

/* Fails with "A measures cpu-clock (nanoseconds) and B samples (count)", and then `consequence`. */
bool events_refuse(const struct profile *a, const char *a_name, const struct profile *b,
                   const char *b_name, const char *consequence, struct error *err);

/* Appends what the event measures, which is the same for "cycles:u" and "cpu_atom/cycles/P": the
 * name less its kind of core, its sampling terms and its modifiers. Every clock of CPU time is
 * "cpu-clock". */
void event_name_measure(const char *name, struct buffer *measure);
