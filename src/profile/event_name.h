/* perf's spellings of an event: "cycles", "cycles:u", "cpu-clock/freq=99/u", "cpu_atom/cycles/P".
 */
#pragma once

#include "base/buffer.h"

/* Appends what the event measures, which is the same for all its spellings: the name less its kind
 * of core, its sampling terms and its modifiers. Every clock of CPU time is "cpu-clock". */
void event_name_measure(const char *name, struct buffer *measure);

/* For the event of one kind of core, appends its name on a CPU that has only one kind: "cycles:Pu"
 * for "cpu_atom/cycles/Pu", or "cycles:u" without the precision. False for any other event. */
bool event_name_on_any_core(const char *name, bool with_precision, struct buffer *general);
