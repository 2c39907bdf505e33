/*
 * The walker: registers and stack bytes in, frames out. Any host unwinds any target.
 * Each thread needs an unwinder of its own; the tables are shared.
 */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "base/walk_end.h"
#include "unwind/frame/memory.h"
#include "unwind/registers.h"
#include "unwind/short_rule.h"

struct frame_state;  /* unwind/frame/frame_state.h */
struct unwind_table; /* unwind/unwind_table.h */

/* Executable memory of a process. */
struct code_region {
    uint64_t start, end;        /* run-time addresses */
    uint64_t load_bias;         /* a run-time address less this is an ELF address */
    struct unwind_table *table; /* NULL for JIT code or a missing file: frame pointers serve */
};

struct unwind_frame {
    uint64_t runtime_addr; /* without a Thumb bit or a signature */
    bool is_return;        /* a return address, to be named by the byte before it; else exact */
    bool guessed;          /* found without a rule, as by a frame pointer */
    /* Not 0 in a managed frame. That runtime names it, and says what `runtime_addr` and `position`
     * mean: a method and a bytecode's index, say. */
    uint8_t runtime;
    uint32_t position;
    /* The canonical frame address: the caller's stack pointer, which bounds this frame's locals
     * from above. 0 if the walk found no caller. */
    uint64_t cfa;
};

/* A frame that no table covers, or whose caller is on another stack. A runtime that knows it
 * changes `state` into its caller's (the program counter, `is_return`, the stack pointer and what
 * was saved), or ends the walk by frame_stop(). To name the frame, it sets `frame->runtime`. */
struct walk_position {
    struct frame_state *state;  /* unwind/frame/frame_state.h */
    struct unwind_frame *frame; /* the `depth` frames that it has called lie before it */
    size_t depth;
    const struct unwind_row *row;
    const struct unwind_row *better_row; /* a runtime that declines may set it, in place of `row` */
    const struct code_region *region;    /* all zeros if no code is there */
    uint8_t runtime;                     /* the number of the one that is asked */
    uint64_t notes[4]; /* zeros when a walk starts, and the runtime's from then on */
};

enum runtime_step {
    STEP_DECLINED,
    STEP_TAKEN,
    STEP_GUESSED,
    STEP_ENDED,
    STEP_MOVED, /* the frame runs a copy of some code; its PC is now the original's */
};

/* How a walk learns about the code of the process that it is in. */
struct unwind_space {
    /* False if no executable memory is at the address. */
    bool (*find_region)(void *context, uint64_t runtime_addr, struct code_region *region);
    void *context;
    /* The unwinder remembers regions for as long as its walks come with the same version. So no
     * two address spaces may share one, and it must change when a region changes or its table is
     * freed: draw them from one counter. With 0, regions are remembered for one walk only. */
    uint64_t version;
    /* May be NULL. If it declines, it must leave the frame and its state as they were. */
    enum runtime_step (*step)(void *step_context, struct walk_position *position);
    void *step_context;
};

struct unwind_frames {
    struct unwind_frame *items; /* innermost first */
    size_t count;               /* at most LIMIT_FRAMES; 0 only without a program counter */
    enum walk_end end;          /* unknown only if there could be no walk at all */
    bool guessed;               /* some frame is */
    bool is_merged;             /* runtimes have added those that lie outside the stack */
    uint64_t missing_addr;      /* the word for lack of which it is truncated; or 0 */
    /* The registers where unwind_stack() stopped: those of the last frame, or of a caller that it
     * found to be no code. Its `stack` may be gone. */
    const struct frame_state *stopped;
};

struct unwind_counters {
    uint64_t walks, frames;
    uint64_t rule_misses;   /* rules that were worked out from a table */
    uint64_t full_steps;    /* frames that the fast path left to the full evaluator */
    uint64_t region_misses; /* calls of find_region() */
};

struct unwinder;

struct unwinder *unwinder_new(struct error *err);
void unwinder_free(struct unwinder *unwinder);
DEFINE_AUTO(unwinder);

struct unwind_counters unwinder_counters(const struct unwinder *unwinder);

/* The frames are borrowed until the next walk. `stack` may be NULL. A walk cannot fail, and one
 * that meets only known addresses allocates nothing. */
const struct unwind_frames *unwind_stack(struct unwinder *unwinder, const struct unwind_regs *regs,
                                         const struct stack_memory *stack,
                                         const struct unwind_space *space);

struct registers_at {
    size_t depth;            /* of a frame; 0 is the innermost */
    struct unwind_regs regs; /* of the general ones; only those that calls preserve are right */
};

/* Fills in the registers for rising depths, and gives how many it reached. The frames of the last
 * walk stay as they are. */
size_t unwind_registers_at(struct unwinder *unwinder, const struct unwind_regs *regs,
                           const struct stack_memory *stack, const struct unwind_space *space,
                           struct registers_at *wanted, size_t count);

/* Fills `rules` with the one that each frame would be left by, for a walk made elsewhere. */
void unwinder_short_rules(struct unwinder *unwinder, const struct unwind_space *space,
                          enum arch arch, const struct unwind_frames *frames,
                          struct short_rule *rules);
