#include "cli/annotate/jumps.h"

#include <string.h>

#include "base/bsearch.h"

void jumps_fini(struct jumps *jumps)
{
    vector_fini(&jumps->list);
}

static size_t top_of(const struct jump *jump)
{
    return MIN(jump->from, jump->to);
}

static size_t bottom_of(const struct jump *jump)
{
    return MAX(jump->from, jump->to);
}

static int shortest_first(const void *left, const void *right)
{
    const struct jump *a = left, *b = right;
    int order = COMPARE(bottom_of(a) - top_of(a), bottom_of(b) - top_of(b));
    return order ? order : COMPARE(a->from, b->from);
}

static void find_jumps(struct jumps *jumps, const struct disassembly *code)
{
    const struct instruction *rows = code->instructions.items;
    size_t count = code->instructions.count;
    for (size_t from = 0; from < count; from++) {
        size_t to = COUNT_LEADING(i, count, rows[i].spot.key.low < rows[from].jump_target);
        if (rows[from].jump_target && to < count &&
            rows[to].spot.key.low == rows[from].jump_target && disassembly_shows(code, from) &&
            disassembly_shows(code, to))
            (void)vector_push(&jumps->list, (struct jump){from, to});
    }
}

void jumps_init(struct jumps *jumps, const struct disassembly *code)
{
    find_jumps(jumps, code);
    vector_sort(&jumps->list, shortest_first);
    AUTO_FREE uint8_t *taken = array_new(code->instructions.count, sizeof *taken); /* by lane */
    size_t kept = 0;
    for (size_t i = 0; taken && i < jumps->list.count; i++) {
        struct jump jump = jumps->list.items[i];
        unsigned busy = 0;
        for (size_t row = top_of(&jump); row <= bottom_of(&jump); row++)
            busy |= taken[row];
        if ((jump.lane = (unsigned)__builtin_ctz(~busy)) == MOST_JUMP_LANES)
            continue;
        for (size_t row = top_of(&jump); row <= bottom_of(&jump); row++)
            taken[row] |= (uint8_t)(1U << jump.lane);
        jumps->lanes = MAX(jumps->lanes, jump.lane + 1);
        jumps->list.items[kept++] = jump;
    }
    jumps->list.count = kept;
}

void jumps_print_margin(const struct jumps *jumps, struct output *out, size_t instruction,
                        bool is_above)
{
    const char *cells[MOST_JUMP_LANES] = {0}, *tip = " ";
    for (const struct jump *jump = jumps->list.items; jump < jumps->list.items + jumps->list.count;
         jump++) {
        if (instruction < top_of(jump) + is_above || instruction > bottom_of(jump))
            continue;
        bool ends_here = !is_above && (instruction == jump->from || instruction == jump->to);
        cells[jump->lane] = !ends_here ? "│" : instruction == top_of(jump) ? "┌" : "└";
        if (ends_here && *tip != '>')
            tip = instruction == jump->to ? ">" : "─";
    }
    const char *filler = " ";
    for (unsigned lane = jumps->lanes; lane--;) {
        output_text(out, cells[lane] ? cells[lane] : filler);
        filler = cells[lane] && strcmp(cells[lane], "│") != 0 ? "─" : filler;
    }
    output_text(out, jumps->lanes ? tip : "");
}
