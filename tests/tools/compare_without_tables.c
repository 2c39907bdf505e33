/*
 * compare_without_tables [-s] [-v] ELF STRIDE
 * Takes every STRIDEth instruction and return address of a file whose frame its unwind tables give.
 * Works the frame out again without the tables, and with -s without the symbols too. Prints, as
 * JSON, how the two agree, and how the functions' starts do. With -v it lists what differs.
 */
#include <inttypes.h>
#include <stdio.h>

#include "elf/binary.h"
#include "process/dso_unwind.h"
#include "unwind/infer/code_graph.h"
#include "unwind/table_private.h"

struct tally {
    size_t compared, unknown, wrong, incomparable;
};

struct comparison {
    struct unwind_table *ruled, *bare;
    struct code_graph *graph;
    size_t stride, met;
    bool is_verbose;
    struct tally instructions, returns, starts;
};

static bool is_same_rule(struct value_rule a, struct value_rule b)
{
    return a.kind == b.kind && a.source == b.source && a.offset == b.offset;
}

/* Tables go on naming a register's slot after it has been popped, and a register that has been
 * saved but not yet changed is in both places. So only two slots can disagree. */
static bool slots_agree(const struct unwind_row *a, const struct unwind_row *b, unsigned number)
{
    struct value_rule first = row_get(a, number), second = row_get(b, number);
    return second.kind != VALUE_UNDEFINED &&
           (first.kind != VALUE_AT_OFFSET || second.kind != VALUE_AT_OFFSET ||
            first.offset == second.offset);
}

static void compare_rows(struct comparison *run, uint64_t elf_addr, bool is_return)
{
    const struct machine *machine = run->ruled->machine;
    struct tally *tally = is_return ? &run->returns : &run->instructions;
    struct unwind_row truth, guess;
    table_row_at(run->ruled, elf_addr, is_return, &truth);
    if (truth.kind != ROW_CALL || truth.cfa.kind != VALUE_REGISTER_PLUS_OFFSET)
        return;
    table_row_at(run->bare, elf_addr, is_return, &guess);
    bool is_known = guess.kind == ROW_CALL;
    if (is_known && guess.cfa.source != truth.cfa.source) {
        tally->incomparable++;
        return;
    }
    bool is_right = is_known && is_same_rule(truth.cfa, guess.cfa) &&
                    slots_agree(&truth, &guess, machine->fp) &&
                    slots_agree(&truth, &guess, machine->link);
    tally->compared++;
    tally->unknown += guess.kind == ROW_NONE;
    tally->wrong += guess.kind != ROW_NONE && !is_right;
    if (run->is_verbose && !is_right)
        fprintf(stderr, "%s %" PRIx64 ": CFA r%d + %" PRId64 ", but kind %d, + %" PRId64 "\n",
                is_return ? "return" : "instruction", elf_addr, truth.cfa.source, truth.cfa.offset,
                guess.kind, guess.cfa.offset);
}

static void compare_start(struct comparison *run, uint64_t start, uint64_t elf_addr)
{
    struct unwind_range found;
    if (!unwind_table_function(run->bare, elf_addr, &found))
        return;
    run->starts.compared++;
    run->starts.wrong += found.start != start;
    if (run->is_verbose && found.start != start)
        fprintf(stderr, "start %" PRIx64 ": %" PRIx64 ", but %" PRIx64 "\n", elf_addr, start,
                found.start);
}

static void compare_function(struct comparison *run, struct unwind_range function)
{
    for (uint64_t at = function.start; at < function.end;) {
        struct instruction instruction = code_graph_instruction(run->graph, at);
        if (instruction.control != CONTROL_PADS && run->met++ % run->stride == 0) {
            compare_rows(run, at, false);
            compare_start(run, function.start, at);
            if (instruction.control == CONTROL_CALLS)
                compare_rows(run, at + instruction.size, true);
        }
        at += instruction.size;
    }
}

static void print_tally(const char *name, struct tally tally, const char *after)
{
    printf("\"%s\": {\"compared\": %zu, \"unknown\": %zu, \"wrong\": %zu, \"incomparable\": %zu}%s",
           name, tally.compared, tally.unknown, tally.wrong, tally.incomparable, after);
}

static bool is_stub(const struct comparison *run, uint64_t elf_addr)
{
    const struct unwind_bytes *stubs = run->ruled->source.stubs;
    for (size_t i = 0; i < UNWIND_STUB_SECTIONS; i++)
        if (elf_addr - stubs[i].elf_addr < stubs[i].size)
            return true;
    return false;
}

static void compare_file(struct comparison *run)
{
    struct unwind_range function;
    for (uint64_t at = 0; (at = cfi_start_after(&run->ruled->eh_frame, at)) != UINT64_MAX;)
        if (!is_stub(run, at) && unwind_table_function(run->ruled, at, &function))
            compare_function(run, function);
    printf("{");
    print_tally("instructions", run->instructions, ", ");
    print_tally("returns", run->returns, ", ");
    print_tally("starts", run->starts, "}\n");
}

int main(int count, char **arguments)
{
    struct comparison run = {0};
    bool strips = false;
    for (int option; (option = getopt(count, arguments, "sv")) != -1;)
        *(option == 's' ? &strips : &run.is_verbose) = true;
    struct error err = {.message = "usage: compare_without_tables [-s] [-v] ELF STRIDE"};
    run.stride = count - optind == 2 ? strtoul(arguments[optind + 1], NULL, 10) : 0;
    AUTO(binary) *binary = run.stride ? binary_open(arguments[optind], NULL, &err) : NULL;
    AUTO(unwind_table) *ruled = binary ? dso_unwind_table_new(binary, &err) : NULL;
    struct unwind_source source = ruled ? ruled->source : (struct unwind_source){0};
    source.eh_frame = source.eh_frame_hdr = (struct unwind_bytes){0};
    source.load_debug_frame = NULL;
    source.symbol_at = strips ? NULL : source.symbol_at;
    AUTO(unwind_table) *bare = ruled ? unwind_table_new(&source, &err) : NULL;
    if (!bare || !(run.graph = code_graph_new(bare->machine, &bare->source, &err))) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    run.ruled = ruled;
    run.bare = bare;
    compare_file(&run);
    code_graph_free(run.graph);
    return 0;
}
