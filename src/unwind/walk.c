#include "unwind/walk.h"

#include "base/limits.h"
#include "unwind/arch/machines.h"
#include "unwind/chain.h"
#include "unwind/extension.h"
#include "unwind/frame/step.h"
#include "unwind/frame_pointer.h"
#include "unwind/prefetch.h"
#include "unwind/rule_cache.h"

/* Signals and exceptions may move the stack pointer down, and so could go round for ever. */
enum { MOST_STEPS_WITHOUT_RISE = 64 };

enum { RECENT_RULES = 1024, STACK_ALIGNMENT = 16 };

/* The rule of the last frame that had a given stack pointer. The next frame there is most likely
 * the same call, so its rule can be loaded before its return address has. That breaks the
 * dependency between frames, and the CPU's cache misses on the stack overlap. */
struct recent_rule {
    uint64_t key; /* of the run-time address */
    uint64_t space;
    struct short_rule rule;
};

struct unwinder {
    struct unwind_counters counters;
    struct unwind_frames frames;
    struct region_cache regions;
    struct frame_state frame;  /* that of the last of `frames` */
    struct code_region region; /* its code; all zeros if there is none */
    bool dropped_registers;    /* the fast path has passed a frame without restoring them all */
    unsigned steps_without_rise;
    size_t doubted_depth; /* the number, from 1, of a frame whose table is not believed; or 0 */
    struct walk_position position, extension_position;
    struct trail *trail;
    struct trail trails[TRAIL_COUNT];
    struct recent_rule recent[RECENT_RULES];
    struct unwind_row spare_row;
};

/* The stack bytes that the fast path may read: whole words that start below `start + limit`. */
struct window {
    const uint8_t *bytes;
    uint64_t start, limit;
};

struct unwinder *unwinder_new(struct error *err)
{
    AUTO(unwinder) *unwinder = calloc(1, sizeof *unwinder);
    if (!unwinder || !(unwinder->frames.items = malloc(LIMIT_FRAMES * sizeof(struct unwind_frame))))
        return as_null(fail_memory(err));
    return TAKE(unwinder);
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    free(unwinder->frames.items);
    free(unwinder);
}

struct unwind_counters unwinder_counters(const struct unwinder *unwinder)
{
    struct unwind_counters counters = unwinder->counters;
    counters.region_misses = unwinder->regions.misses;
    return counters;
}

static struct window window_around(const struct stack_memory *stack, uint64_t address)
{
    struct stack_window run = stack_memory_window(stack, address);
    if (run.size < sizeof(uint64_t))
        return (struct window){0};
    return (struct window){run.bytes, run.start, run.size - sizeof(uint64_t) + 1};
}

/* Moves the window if the word is in another run. It does not touch the word. */
static inline bool window_find(struct window *window, const struct stack_memory *stack,
                               uint64_t address, const void **word)
{
    if (__builtin_expect(address - window->start >= window->limit, false)) {
        *window = window_around(stack, address);
        if (address - window->start >= window->limit)
            return false;
    }
    *word = window->bytes + (address - window->start);
    return true;
}

static inline uint64_t word_at(const void *place)
{
    uint64_t word;
    memcpy(&word, place, sizeof word);
    return le64toh(word);
}

/* Where a signature reaches lower, the fast path finds no code, and frame_find_code() does. */
static uint64_t address_mask(const struct frame_state *frame)
{
    return frame->machine->signs_addresses ? UINT64_MAX >> 16 : UINT64_MAX;
}

/* Makes the frame that of the last address that the fast path added. */
static void adopt_last_frame(struct unwinder *unwinder, size_t count, uint64_t sp, uint64_t fp)
{
    struct frame_state *frame = &unwinder->frame;
    if (count == unwinder->frames.count)
        return;
    unwinder->frames.count = count;
    unwinder->dropped_registers = true;
    frame_keep_only(frame, 0);
    frame_set(frame, UNWIND_PC, unwinder->frames.items[count - 1].runtime_addr);
    frame_set(frame, frame->machine->sp, sp);
    frame_set(frame, frame->machine->fp, fp);
    frame->is_return = true;
}

/* The fast path. It stops before any frame that is out of the ordinary, and leaves the verdict to
 * the full evaluator; but it is true at the outermost frame. */
static bool run_short_rules(struct unwinder *unwinder, uint64_t sp, uint64_t first_fp)
{
    const struct frame_state *frame = &unwinder->frame;
    const struct stack_memory *stack = frame->stack;
    struct window window = window_around(stack, sp);
    const uint64_t mask = address_mask(frame);
    struct code_region *region = &unwinder->region;
    struct unwind_frame *items = unwinder->frames.items;
    size_t count = unwinder->frames.count;
    uint64_t key = rule_key(frame->regs.values[UNWIND_PC], frame->is_return);
    const uint64_t space = unwinder->regions.generation;
    struct short_rule rule = {.kind = SHORT_NEEDS_ROW};
    const uint64_t stored_fp = htole64(first_fp);
    const void *fp = &stored_fp; /* most frames save it and few need it, so it is read only then */
    while (region->table) {
        trail_prefetch_more(unwinder->trail, stack);
        struct recent_rule *recent = &unwinder->recent[sp / STACK_ALIGNMENT % RECENT_RULES];
        bool has_changed = recent->key != key || recent->space != space;
        if (__builtin_expect(has_changed, false)) {
            uint64_t elf_key = key - rule_key(region->load_bias, false);
            rule = rule_cache_short(region->table, elf_key, &unwinder->counters);
            *recent = (struct recent_rule){key, space, rule};
        }
        rule = recent->rule;
        uint64_t address = (rule.kind == SHORT_FROM_FP ? word_at(fp) : sp) + rule.frame_offset;
        const void *return_slot, *caller_fp = fp;
        if (has_changed)
            prefetch_frames((uintptr_t)window.bytes + (address - window.start));
        if (rule.kind < SHORT_FROM_SP || address <= sp || count == LIMIT_FRAMES ||
            !window_find(&window, stack, address - rule.return_depth, &return_slot) ||
            (rule.fp_depth && !window_find(&window, stack, address - rule.fp_depth, &caller_fp)))
            break;
        uint64_t pc = word_at(return_slot) & mask;
        if (!region_contains(region, pc - 1) &&
            !region_cache_find(&unwinder->regions, pc - 1, region))
            break;
        items[count - 1].cfa = address;
        items[count++] = (struct unwind_frame){pc, .is_return = true};
        key = rule_key(pc, true);
        trail_add(unwinder->trail, address - rule.return_depth);
        sp = address;
        fp = caller_fp;
    }
    adopt_last_frame(unwinder, count, sp, word_at(fp));
    return rule.kind == SHORT_OUTERMOST;
}

/* False when the walk has ended. */
static bool step_quickly(struct unwinder *unwinder)
{
    struct frame_state *frame = &unwinder->frame;
    const struct machine *machine = frame->machine;
    uint64_t sp, fp;
    if (!unwinder->region.table || frame->sp_is_bound || !frame_get(frame, machine->sp, &sp) ||
        !frame_get(frame, machine->fp, &fp))
        return true;
    return !run_short_rules(unwinder, sp, fp) || frame_stop(frame, WALK_COMPLETE);
}

static struct unwind_frame *last_frame(struct unwinder *unwinder)
{
    return &unwinder->frames.items[unwinder->frames.count - 1];
}

static const struct unwind_row *current_row(struct unwinder *unwinder)
{
    static const struct unwind_row NO_ROW = {ROW_NONE};
    const struct code_region *region = &unwinder->region;
    const struct frame_state *frame = &unwinder->frame;
    if (!region->table)
        return &NO_ROW;
    uint64_t key = rule_key(frame->regs.values[UNWIND_PC] - region->load_bias, frame->is_return);
    if (unwinder->frames.count == unwinder->doubted_depth)
        key |= RULE_KEY_INFERRED;
    return rule_cache_row(region->table, key, &unwinder->spare_row, &unwinder->counters);
}

static bool is_outermost(struct frame_state *frame, const struct unwind_row *row)
{
    uint64_t result;
    return row->kind == ROW_OUTERMOST ||
           (row->kind == ROW_CLONE && frame_get(frame, 0, &result) && result == 0);
}

static bool leave_frame(struct unwinder *unwinder, const struct unwind_row *row)
{
    struct frame_state *frame = &unwinder->frame;
    const struct machine *machine = frame->machine;
    if (row->kind == ROW_OTHER_STACK)
        return frame_stop(frame, WALK_TRUNCATED);
    if (row->kind == ROW_NONE)
        return guess_caller(frame, &unwinder->regions, &unwinder->region);
    if (row->guessed && !machine->is_firmware)
        return step_by_inferred_row(frame, row, &unwinder->regions, &unwinder->region);
    return frame_step(frame, row) && (!machine->pass_exception || machine->pass_exception(frame));
}

static bool add_frame(struct unwinder *unwinder, bool guessed)
{
    struct unwind_frames *frames = &unwinder->frames;
    struct frame_state *frame = &unwinder->frame;
    if (frames->count == LIMIT_FRAMES)
        return frame_stop(frame, WALK_TRUNCATED);
    frames->items[frames->count++] =
        (struct unwind_frame){frame->regs.values[UNWIND_PC], frame->is_return, guessed};
    frames->guessed |= guessed;
    return true;
}

static struct walk_position *update(struct walk_position *position, struct unwinder *unwinder,
                                    const struct unwind_row *row)
{
    position->state = &unwinder->frame;
    position->frame = last_frame(unwinder);
    position->depth = unwinder->frames.count - 1;
    position->row = row;
    position->better_row = NULL;
    position->region = &unwinder->region;
    return position;
}

static enum runtime_step ask_runtime(struct unwinder *unwinder, const struct unwind_row *row)
{
    const struct unwind_space *space = &unwinder->regions.space;
    if (row->kind == ROW_OTHER_STACK) {
        const struct unwind_extension *extension = unwinder->region.table->extension;
        return extension ? extension->step(extension,
                                           update(&unwinder->extension_position, unwinder, row))
                         : STEP_DECLINED;
    }
    return space->step
               ? space->step(space->step_context, update(&unwinder->position, unwinder, row))
               : STEP_DECLINED;
}

static bool move_last_frame(struct unwinder *unwinder)
{
    struct frame_state *frame = &unwinder->frame;
    last_frame(unwinder)->runtime_addr = frame->regs.values[UNWIND_PC];
    return frame_find_code(frame, &unwinder->regions, &unwinder->region) ||
           frame_stop(frame, WALK_BROKEN);
}

/* The complete path, for one frame. False when the walk has ended. */
static bool step_fully(struct unwinder *unwinder)
{
    struct frame_state *frame = &unwinder->frame;
    const struct unwind_row *row = current_row(unwinder);
    uint64_t sp = frame_sp(frame);
    bool guessed = row->kind == ROW_NONE || row->guessed;
    unwinder->counters.full_steps++;
    frame->lacked_register = false;
    if (row->planted)
        last_frame(unwinder)->is_return = false;
    if (is_outermost(frame, row))
        return frame_stop(frame, WALK_COMPLETE);
    enum runtime_step step =
        guessed || row->kind == ROW_OTHER_STACK ? ask_runtime(unwinder, row) : STEP_DECLINED;
    if (step == STEP_DECLINED && guessed && unwinder->position.better_row) {
        row = TAKE(unwinder->position.better_row);
        guessed = row->guessed;
    }
    unwinder->frames.guessed |= last_frame(unwinder)->guessed;
    if (step == STEP_ENDED || (step == STEP_DECLINED && !leave_frame(unwinder, row)))
        return false;
    if (step == STEP_MOVED)
        return move_last_frame(unwinder);
    unwinder->steps_without_rise += frame_sp(frame) <= sp;
    if (unwinder->steps_without_rise > MOST_STEPS_WITHOUT_RISE ||
        !frame_find_code(frame, &unwinder->regions, &unwinder->region))
        return frame_stop(frame, WALK_BROKEN);
    last_frame(unwinder)->cfa = frame_sp(frame);
    return add_frame(unwinder, step == STEP_DECLINED ? guessed : step == STEP_GUESSED);
}

static void start_walk(struct unwinder *unwinder, const struct unwind_regs *regs)
{
    struct frame_state *frame = &unwinder->frame;
    frame->regs = *regs;
    frame->in_memory = frame->missing_addr = 0;
    frame->is_return = frame->sp_is_bound = frame->lacked_register = false;
    unwinder->region = (struct code_region){0};
    unwinder->position.better_row = NULL;
    memset(unwinder->position.notes, 0, sizeof unwinder->position.notes);
    memset(unwinder->extension_position.notes, 0, sizeof unwinder->position.notes);
    unwinder->dropped_registers = unwinder->frames.guessed = false;
    unwinder->frames.count = unwinder->steps_without_rise = 0;
    frame_find_code(frame, &unwinder->regions, &unwinder->region);
    add_frame(unwinder, false);
}

static void walk(struct unwinder *unwinder, const struct unwind_regs *regs, bool uses_fast_path)
{
    start_walk(unwinder, regs);
    while ((!uses_fast_path || step_quickly(unwinder)) && step_fully(unwinder))
        continue;
}

/* Some of firmware's entries have ordinary rules, and a return address that was never set. */
static bool broke_in_an_entry(struct unwinder *unwinder)
{
    const struct frame_state *frame = &unwinder->frame;
    const struct code_region *region = &unwinder->region;
    if (frame->end != WALK_BROKEN || !frame->machine->is_firmware || !region->table)
        return false;
    const struct unwind_frame *last = last_frame(unwinder);
    uint64_t elf_addr = last->runtime_addr - last->is_return - region->load_bias;
    struct unwind_range range;
    const char *name = table_symbol(region->table, elf_addr, &range);
    bool reset_jumped_to_main = name && strcmp(name, "main") == 0 && !frame->regs.values[UNWIND_PC];
    return reset_jumped_to_main || table_names_an_entry(region->table, elf_addr);
}

static enum walk_end follow_chain(struct unwinder *unwinder, const struct unwind_regs *regs)
{
    struct frame_state *frame = &unwinder->frame;
    size_t link;
    if (!chain_find_link(frame, regs, &link))
        return WALK_TRUNCATED;
    for (;; link++) {
        const struct unwind_row *row = current_row(unwinder);
        if (row->kind == ROW_OUTERMOST)
            return WALK_COMPLETE;
        enum chain_trust trust = chain_trust_of(frame->machine, row);
        if (trust == CHAIN_ASTRAY || link == frame->stack->chain_length)
            return WALK_TRUNCATED;
        frame_set(frame, UNWIND_PC, frame->stack->chain[link]);
        frame->is_return = row->kind != ROW_SIGNAL;
        if (!frame_find_code(frame, &unwinder->regions, &unwinder->region) ||
            !add_frame(unwinder, trust != CHAIN_EXACT))
            return WALK_TRUNCATED;
    }
}

/* Hand-written assembly may have a table that leaves out a push. What its instructions say is
 * believed instead if it leads all the way to an entry. */
static void walk_past_wrong_rule(struct unwinder *unwinder, const struct unwind_regs *regs)
{
    size_t depth = unwinder->frames.count;
    if (!unwinder->region.table || !unwinder->frame.machine->instructions ||
        last_frame(unwinder)->guessed)
        return;
    unwinder->doubted_depth = depth;
    walk(unwinder, regs, false);
    unwinder->doubted_depth = 0;
    if (unwinder->frame.end != WALK_COMPLETE || unwinder->frames.count <= depth)
        walk(unwinder, regs, false);
}

static enum walk_end walk_to_the_end(struct unwinder *unwinder, const struct unwind_regs *regs)
{
    const struct frame_state *frame = &unwinder->frame;
    walk(unwinder, regs, frame->machine->word_size == sizeof(uint64_t) && !frame->stack->read);
    /* Few rules need the other registers, so going again is cheaper than always tracking them. */
    if (frame->end == WALK_BROKEN && frame->lacked_register && unwinder->dropped_registers)
        walk(unwinder, regs, false);
    if (frame->end == WALK_BROKEN)
        walk_past_wrong_rule(unwinder, regs);
    if (frame->end == WALK_TRUNCATED) {
        unwinder->frames.missing_addr = frame->missing_addr;
        /* The kernel's chain knows neither a runtime's names, nor its frames without a pointer. */
        return last_frame(unwinder)->runtime ? WALK_TRUNCATED : follow_chain(unwinder, regs);
    }
    return broke_in_an_entry(unwinder) ? WALK_COMPLETE : frame->end;
}

const struct unwind_frames *unwind_stack(struct unwinder *unwinder, const struct unwind_regs *regs,
                                         const struct stack_memory *stack,
                                         const struct unwind_space *space)
{
    static const struct stack_memory NO_STACK = {0};
    struct unwind_frames *frames = &unwinder->frames;
    *frames = (struct unwind_frames){.items = frames->items, .end = WALK_UNKNOWN};
    if (!unwind_regs_has(regs, UNWIND_PC))
        return frames;
    unwinder->frame.machine = machine_of(regs->arch);
    unwinder->frame.stack = stack ? stack : &NO_STACK;
    unwinder->trail = trail_of(unwinder->trails, unwind_regs_sp(regs));
    trail_begin(unwinder->trail, unwinder->frame.stack, unwind_regs_sp(regs));
    region_cache_enter(&unwinder->regions, space, regs->arch);
    if (unwinder->frame.machine)
        frames->end = walk_to_the_end(unwinder, regs);
    else
        frames->items[frames->count++] = (struct unwind_frame){unwind_regs_pc(regs)};
    frames->stopped = &unwinder->frame;
    unwinder->counters.walks++;
    unwinder->counters.frames += frames->count;
    return frames;
}

static struct unwind_regs known_registers(struct frame_state *frame)
{
    struct unwind_regs known = {frame->regs.arch};
    uint64_t value;
    for (unsigned number = 0; number < UNWIND_GENERAL_COUNT; number++)
        if (frame_get(frame, number, &value))
            unwind_regs_set(&known, number, value);
    return known;
}

size_t unwind_registers_at(struct unwinder *unwinder, const struct unwind_regs *regs,
                           const struct stack_memory *stack, const struct unwind_space *space,
                           struct registers_at *wanted, size_t count)
{
    struct unwind_frame passed[1024];
    if (!(unwinder->frame.machine = machine_of(regs->arch)))
        return 0;
    const struct unwind_frames lent = unwinder->frames;
    unwinder->frames.items = passed;
    unwinder->frame.stack = stack;
    region_cache_enter(&unwinder->regions, space, regs->arch);
    start_walk(unwinder, regs);
    size_t found = 0;
    while (found < count) {
        if (unwinder->frames.count > wanted[found].depth)
            wanted[found++].regs = known_registers(&unwinder->frame);
        else if (unwinder->frames.count == COUNT_OF(passed) || !step_fully(unwinder))
            break;
    }
    unwinder->frames = lent;
    return found;
}

void unwinder_short_rules(struct unwinder *unwinder, const struct unwind_space *space,
                          enum arch arch, const struct unwind_frames *frames,
                          struct short_rule *rules)
{
    struct code_region region = {0};
    struct unwind_counters uncounted = {0};
    region_cache_enter(&unwinder->regions, space, arch);
    for (size_t i = 0; i < frames->count; i++) {
        const struct unwind_frame *frame = &frames->items[i];
        uint64_t lookup_addr = frame->runtime_addr - frame->is_return;
        bool has_table = (region_contains(&region, lookup_addr) ||
                          region_cache_find(&unwinder->regions, lookup_addr, &region)) &&
                         region.table;
        uint64_t key = rule_key(frame->runtime_addr - region.load_bias, frame->is_return);
        rules[i] = has_table ? rule_cache_short(region.table, key, &uncounted)
                             : (struct short_rule){.kind = SHORT_NEEDS_ROW};
    }
}
