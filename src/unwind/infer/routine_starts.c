/*
 * A linear sweep of a block finds candidates: instructions that the one before them, padding aside,
 * may not fall through to. A routine starts at a candidate that a call leads to, or else at one
 * where there is no frame yet and which no branch spans. x86 instructions can be decoded from any
 * byte on, since the decoder resynchronizes within a few of them.
 */
#include "unwind/infer/routine_starts.h"

#include "base/bsearch.h"
#include "base/numbers.h"
#include "base/vector.h"
#include "unwind/infer/frame_search.h"

enum { BLOCK_BYTES = 16384, MARGIN_BYTES = 4096, MOST_BLOCKS_AWAY = 8 };

/* What the sweep knows of one byte. */
struct mark {
    uint16_t sure_starts; /* how many lie before it */
    int16_t opened_ties;  /* how many more hold it than hold the byte before */
    bool is_sure_start : 1, is_called : 1, is_jumped_to : 1;
    bool follows_an_end : 1, follows_a_call : 1, follows_padding : 1, jumps_indirectly : 1;
};

struct sweep {
    struct code_graph *graph;
    const struct unwind_source *source;
    struct unwind_range window;
    struct mark *marks;
    VECTOR(struct unwind_range) ties; /* code that a branch ties to the instruction before it */
    bool lacks_memory;
};

struct block_starts {
    size_t count;
    uint64_t items[];
};

void routine_starts_fini(struct routine_starts *starts)
{
    map_fini(&starts->by_block);
    arena_fini(&starts->arena);
}

static struct mark *mark_at(const struct sweep *sweep, uint64_t elf_addr)
{
    return &sweep->marks[elf_addr - sweep->window.start];
}

static void add_tie(struct sweep *sweep, uint64_t from, uint64_t to)
{
    sweep->lacks_memory |=
        !vector_push(&sweep->ties, (struct unwind_range){MIN(from, to) + 1, MAX(from, to) + 1});
}

static void mark_target(struct sweep *sweep, uint64_t elf_addr, struct instruction instruction)
{
    uint64_t target = instruction.target_elf_addr;
    if (!target || !range_contains(sweep->window, target))
        return;
    mark_at(sweep, target)->is_called |= instruction.control == CONTROL_CALLS;
    mark_at(sweep, target)->is_jumped_to |= instruction.control != CONTROL_CALLS;
    if (instruction.control == CONTROL_BRANCHES)
        add_tie(sweep, elf_addr, target);
}

static bool is_zero(const struct unwind_source *source, uint64_t elf_addr)
{
    uint8_t byte;
    return source->read(source->context, elf_addr, &byte, 1) && !byte;
}

static void mark_window(struct sweep *sweep)
{
    struct instruction last = {.control = CONTROL_STOPS};
    uint64_t jump_elf_addr = 0, jump_target = 0;
    bool is_padded = false;
    for (uint64_t at = sweep->window.start; at < sweep->window.end;) {
        struct instruction instruction = code_graph_instruction(sweep->graph, at);
        /* The last zero of x86's padding would make an instruction with the next routine's start.
         */
        if (last.control >= CONTROL_JUMPS && code_graph_machine(sweep->graph)->call_pushes &&
            instruction.control == CONTROL_GOES_ON && is_zero(sweep->source, at))
            instruction = (struct instruction){.size = 1, .control = CONTROL_STOPS};
        bool pads = instruction.control == CONTROL_PADS ||
                    (instruction.control == CONTROL_STOPS && last.control >= CONTROL_JUMPS);
        if (!pads) {
            mark_at(sweep, at)->follows_an_end = last.control >= CONTROL_JUMPS;
            mark_at(sweep, at)->follows_a_call = last.control == CONTROL_CALLS;
            mark_at(sweep, at)->follows_padding = is_padded;
            mark_at(sweep, at)->jumps_indirectly = instruction.control == CONTROL_JUMPS_INDIRECTLY;
            mark_target(sweep, at, instruction);
            if (at == jump_target && last.control < CONTROL_JUMPS) /* into the middle of a loop */
                add_tie(sweep, jump_elf_addr, at);
            last = instruction;
        }
        if (instruction.control >= CONTROL_JUMPS) {
            jump_elf_addr = at;
            jump_target = instruction.target_elf_addr;
        }
        is_padded = pads;
        at += instruction.size;
    }
}

static bool is_known_start(const struct unwind_source *source, uint64_t elf_addr)
{
    struct unwind_range symbol;
    return (source->has_entry && elf_addr == source->entry_elf_addr) ||
           (source_symbol(source, elf_addr, &symbol) && symbol.start == elf_addr);
}

/* After a call, only a prologue can be another routine's. */
static bool grows_the_stack(struct code_graph *graph, uint64_t elf_addr)
{
    struct instruction instruction = code_graph_instruction(graph, elf_addr);
    const struct effect *last = &instruction.effects[MAX(instruction.effect_count, 1) - 1];
    return last->kind == EFFECT_ADD && last->value == code_graph_machine(graph)->sp &&
           last->offset < 0;
}

enum frame { FRAME_IS_UNKNOWN, FRAME_IS_MADE, FRAME_MAY_BE_EMPTY, FRAME_IS_EMPTY };

static enum frame frame_at(struct code_graph *graph, uint64_t elf_addr)
{
    struct unwind_row row, at_entry;
    machine_entry_row(code_graph_machine(graph), &at_entry);
    enum confidence confidence = frame_by_return(graph, elf_addr, false, &row);
    if (confidence == FRAME_UNKNOWN)
        return FRAME_IS_UNKNOWN;
    if (row.cfa.kind != at_entry.cfa.kind || row.cfa.source != at_entry.cfa.source ||
        row.cfa.offset != at_entry.cfa.offset)
        return FRAME_IS_MADE;
    return confidence == FRAME_SURE ? FRAME_IS_EMPTY : FRAME_MAY_BE_EMPTY;
}

/* Where no jump leads, only a pointer can: one to a function, or one in a table of cases. */
static bool is_sure_start(const struct sweep *sweep, uint64_t elf_addr, bool may_be_a_case)
{
    struct mark mark = *mark_at(sweep, elf_addr);
    if (!mark.follows_an_end && !mark.follows_a_call)
        return false;
    return mark.is_called || is_known_start(sweep->source, elf_addr) ||
           (mark.follows_an_end && !mark.is_jumped_to && !may_be_a_case &&
            frame_at(sweep->graph, elf_addr) == FRAME_IS_EMPTY);
}

static void mark_sure_starts(struct sweep *sweep)
{
    bool has_switch = false;
    for (uint64_t at = sweep->window.start; at < sweep->window.end; at++) {
        struct mark *mark = mark_at(sweep, at);
        mark->is_sure_start = is_sure_start(sweep, at, has_switch);
        mark[1].sure_starts = mark->sure_starts + mark->is_sure_start;
        has_switch = (has_switch && !mark->is_sure_start) || mark->jumps_indirectly;
    }
}

/* A branch that passes the sure start of a routine is a tail call, or leads to cold code. */
static void mark_ties(struct sweep *sweep)
{
    for (size_t i = 0; i < sweep->ties.count; i++) {
        struct mark *first = mark_at(sweep, sweep->ties.items[i].start);
        struct mark *end = mark_at(sweep, sweep->ties.items[i].end);
        if (first->sure_starts == end->sure_starts) {
            first->opened_ties++;
            end->opened_ties--;
        }
    }
    vector_fini(&sweep->ties);
}

static bool is_likely_start(const struct sweep *sweep, uint64_t elf_addr)
{
    struct mark mark = *mark_at(sweep, elf_addr);
    if (!mark.follows_an_end &&
        !(mark.follows_a_call && (mark.follows_padding || grows_the_stack(sweep->graph, elf_addr))))
        return false;
    enum frame frame = frame_at(sweep->graph, elf_addr);
    if (frame == FRAME_IS_UNKNOWN)
        return !mark.is_jumped_to && (mark.follows_an_end || mark.follows_padding);
    return frame == FRAME_IS_EMPTY || (frame == FRAME_MAY_BE_EMPTY && !mark.is_jumped_to);
}

static struct block_starts *sweep_block(struct arena *arena, struct sweep sweep,
                                        struct unwind_range block)
{
    AUTO_FREE struct mark *marks = calloc(sweep.window.end - sweep.window.start + 1, sizeof *marks);
    AUTO_VECTOR(uint64_t) found = {0};
    if (!(sweep.marks = marks))
        return NULL;
    mark_window(&sweep);
    mark_sure_starts(&sweep);
    mark_ties(&sweep);
    if (sweep.lacks_memory)
        return NULL;
    int ties = 0;
    for (uint64_t at = sweep.window.start; at < block.end; at++) {
        ties += mark_at(&sweep, at)->opened_ties;
        bool is_start = at >= block.start && (mark_at(&sweep, at)->is_sure_start ||
                                              (!ties && is_likely_start(&sweep, at)));
        if (is_start && !vector_push(&found, at))
            return NULL;
    }
    struct block_starts *starts =
        arena_alloc(arena, sizeof *starts + found.count * sizeof(uint64_t));
    for (size_t i = 0; starts && i < found.count; i++)
        starts->items[starts->count++] = found.items[i];
    return starts;
}

/* The block around an address, grown by a margin, and cut to the gap. */
static struct unwind_range block_around(uint64_t elf_addr, uint64_t margin, struct unwind_range gap)
{
    uint64_t before = MIN(elf_addr % BLOCK_BYTES + margin, elf_addr - gap.start);
    uint64_t after = MIN(BLOCK_BYTES - elf_addr % BLOCK_BYTES + margin, gap.end - elf_addr);
    return (struct unwind_range){elf_addr - before, elf_addr + after};
}

static const struct block_starts *starts_near(struct routine_starts *starts, struct sweep sweep,
                                              struct unwind_range gap, uint64_t elf_addr)
{
    static const struct block_starts NONE;
    struct unwind_range block = block_around(elf_addr, 0, gap);
    struct map_entry *entry = map_put(&starts->by_block, block.start);
    sweep.window = block_around(elf_addr, MARGIN_BYTES, gap);
    if (entry && (entry->pointer || (entry->pointer = sweep_block(&starts->arena, sweep, block))))
        return entry->pointer;
    source_lacks_memory(sweep.source);
    return &NONE;
}

struct unwind_range routine_around(struct routine_starts *starts, struct code_graph *graph,
                                   const struct unwind_source *source, struct unwind_range gap,
                                   uint64_t elf_addr)
{
    struct sweep sweep = {graph, source};
    struct unwind_range routine = {elf_addr + 1, elf_addr};
    for (unsigned away = 0; away < MOST_BLOCKS_AWAY && routine.start > gap.start; away++) {
        const struct block_starts *block = starts_near(starts, sweep, gap, routine.start - 1);
        size_t before = COUNT_LEADING(i, block->count, block->items[i] <= elf_addr);
        routine.start =
            before ? block->items[before - 1] : block_around(routine.start - 1, 0, gap).start;
        if (before)
            break;
    }
    for (unsigned away = 0; away < MOST_BLOCKS_AWAY && routine.end < gap.end; away++) {
        const struct block_starts *block = starts_near(starts, sweep, gap, routine.end);
        size_t before = COUNT_LEADING(i, block->count, block->items[i] <= elf_addr);
        routine.end =
            before < block->count ? block->items[before] : block_around(routine.end, 0, gap).end;
        if (before < block->count)
            break;
    }
    return routine;
}
