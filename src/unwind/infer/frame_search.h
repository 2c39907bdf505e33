/*
 * Two ways to the row of an address without rules, each by following one path through the code.
 * Every path gives the same frame, but for those that pass a call which never returns: what lies
 * after that belongs to something else.
 */
#pragma once

#include "unwind/infer/code_graph.h"

enum confidence { FRAME_UNKNOWN, FRAME_DOUBTFUL, FRAME_SURE };

/* By what the code does on its way to a return. This needs no symbol and no bounds. */
enum confidence frame_by_return(struct code_graph *graph, uint64_t elf_addr, bool is_return,
                                struct unwind_row *row);

/* By what the routine has done since its entry. This serves code that never returns. */
enum confidence frame_by_entry(struct code_graph *graph, struct unwind_range routine,
                               uint64_t elf_addr, struct unwind_row *row);

/* The same, from the stack pointer even where the routine has a frame pointer. */
bool frame_by_stack_pointer(struct code_graph *graph, struct unwind_range routine,
                            uint64_t elf_addr, struct unwind_row *row);
