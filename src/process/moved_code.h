/*
 * Text remapped to anonymous or huge pages, as hugepage-text libraries do at the same addresses. A
 * file mapping that such memory replaces is kept as a candidate, and is restored once the process's
 * bytes are seen to equal the file's.
 */
#pragma once

#include "process/process_table.h"

/* Whether a mapping is made of whole huge pages that no file describes. */
bool moved_code_is_likely(const struct mmap_event *event);

/* For a process that is met only after the move: the mapping that was there before, if the program
 * headers of a neighbour's file put code in that place. */
bool moved_code_origin(int32_t pid, const struct mmap_event *mapping,
                       const struct mmap_event *neighbour, struct mmap_event *origin);

/* Call it before `fresh` is mapped. */
void moved_code_note(struct process_table *table, struct live_process *process,
                     struct mapping fresh);
void moved_code_inherit(struct process_table *table, struct live_process *child,
                        const struct live_process *parent);

/* Compares the candidates. The copy may still be under way, so one that differs is retried for a
 * while, with exponential back-off. */
void moved_code_check(struct process_table *table, struct live_process *process);
void moved_code_release(struct live_process *process);
