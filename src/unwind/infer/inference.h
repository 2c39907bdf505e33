/* Rows and bounds for the code of one file that no unwind table covers, from its instructions. */
#pragma once

#include "base/error.h"
#include "unwind/frame/machine.h"

struct inference;

/* The machine must have `instructions`. `source` is borrowed. For one thread at a time. NULL
 * without memory or without Capstone. */
struct inference *inference_new(const struct machine *machine, const struct unwind_source *source,
                                struct error *err);
void inference_free(struct inference *inference);

/* For both, `gap` is all the code around the address that has no rules. */
bool infer_row(struct inference *inference, struct unwind_range gap, uint64_t elf_addr,
               bool is_return, struct unwind_row *row);
struct unwind_range infer_routine(struct inference *inference, struct unwind_range gap,
                                  uint64_t elf_addr);

/* Replaces a row that goes by the frame pointer, if the function's frame has one size there. A
 * sleeping thread's frame pointer is not known without privilege. */
void infer_without_frame_pointer(struct inference *inference, struct unwind_range function,
                                 uint64_t elf_addr, struct unwind_row *row);
