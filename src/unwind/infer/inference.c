#include "unwind/infer/inference.h"

#include "unwind/infer/frame_search.h"
#include "unwind/infer/routine_starts.h"

struct inference {
    const struct unwind_source *source;
    struct code_graph *graph;
    struct routine_starts starts;
};

struct inference *inference_new(const struct machine *machine, const struct unwind_source *source,
                                struct error *err)
{
    struct inference *inference = calloc(1, sizeof *inference);
    if (!inference)
        return as_null(fail_memory(err));
    inference->source = source;
    if ((inference->graph = code_graph_new(machine, source, err)))
        return inference;
    free(inference);
    return NULL;
}

void inference_free(struct inference *inference)
{
    if (!inference)
        return;
    code_graph_free(inference->graph);
    routine_starts_fini(&inference->starts);
    free(inference);
}

struct unwind_range infer_routine(struct inference *inference, struct unwind_range gap,
                                  uint64_t elf_addr)
{
    return routine_around(&inference->starts, inference->graph, inference->source, gap, elf_addr);
}

/* A context switch returns on another stack, so until it has switched, only its entry leads to its
 * caller. */
static bool stays_on_its_stack(const struct machine *machine, const struct unwind_row *row)
{
    return row->cfa.source == machine->sp || row->cfa.source == machine->fp;
}

static enum confidence frame_by_routine(struct inference *inference, struct unwind_range gap,
                                        uint64_t elf_addr, bool is_return, struct unwind_row *row)
{
    const struct unwind_source *source = inference->source;
    struct unwind_range routine;
    const char *name = source_symbol(source, elf_addr - is_return, &routine);
    if (name && strstr(name, ".cold")) /* a split-off part has no prologue */
        return FRAME_UNKNOWN;
    if (!name)
        routine = infer_routine(inference, gap, elf_addr - is_return);
    return frame_by_entry(inference->graph, routine, elf_addr, row);
}

/* A realigning prologue pushes the register that holds its CFA, and the epilogue loads it by way of
 * the frame pointer. Until the push has run, only the entry tells that the two places are one. */
static void correct_unsaved_cfa(struct inference *inference, struct unwind_range gap,
                                uint64_t elf_addr, struct unwind_row *row)
{
    struct instruction next = code_graph_instruction(inference->graph, elf_addr);
    struct unwind_row by_entry;
    if (row->cfa.kind == VALUE_LOADED_PLUS_OFFSET && next.effect_count &&
        next.effects->kind == EFFECT_STORE &&
        frame_by_routine(inference, gap, elf_addr, false, &by_entry) == FRAME_SURE &&
        by_entry.cfa.source == next.effects->value)
        row->cfa = by_entry.cfa;
}

/* The code after a call expects the callee to have popped its arguments, which it has not yet. */
static void add_unpopped_bytes(struct code_graph *graph, uint64_t return_elf_addr,
                               struct unwind_row *row)
{
    enum { CALL_BYTES = 5 };
    const struct machine *machine = code_graph_machine(graph);
    if (machine->word_size != 4 || row->cfa.kind != VALUE_REGISTER_PLUS_OFFSET ||
        row->cfa.source != machine->sp)
        return;
    struct instruction call = code_graph_instruction(graph, return_elf_addr - CALL_BYTES);
    if (call.control == CONTROL_CALLS && call.size == CALL_BYTES)
        row->cfa.offset += call.popped_bytes;
}

bool infer_row(struct inference *inference, struct unwind_range gap, uint64_t elf_addr,
               bool is_return, struct unwind_row *row)
{
    const struct machine *machine = code_graph_machine(inference->graph);
    enum confidence confidence = frame_by_return(inference->graph, elf_addr, is_return, row);
    if (confidence != FRAME_SURE || !stays_on_its_stack(machine, row)) {
        struct unwind_row by_entry;
        enum confidence other = frame_by_routine(inference, gap, elf_addr, is_return, &by_entry);
        if (other != FRAME_UNKNOWN && other >= confidence &&
            (confidence != FRAME_SURE || stays_on_its_stack(machine, &by_entry))) {
            memcpy(row, &by_entry, row_size(&by_entry));
            confidence = other;
        }
    } else if (!is_return) {
        correct_unsaved_cfa(inference, gap, elf_addr, row);
    }
    if (confidence == FRAME_UNKNOWN)
        return false;
    if (is_return)
        add_unpopped_bytes(inference->graph, elf_addr, row);
    row->guessed = row->kind == ROW_CALL;
    return true;
}

void infer_without_frame_pointer(struct inference *inference, struct unwind_range function,
                                 uint64_t elf_addr, struct unwind_row *row)
{
    struct unwind_row found;
    if (row->cfa.source == code_graph_machine(inference->graph)->fp &&
        frame_by_stack_pointer(inference->graph, function, elf_addr, &found)) {
        found.guessed = true;
        memcpy(row, &found, row_size(&found));
    }
}
