#include "unwind/infer/frame_search.h"

enum { MOST_EXITS_TRIED = 12, CALL_ALIGNMENT = 16 };

static void path_init(struct code_path *path, const struct machine *machine, bool is_return)
{
    flow_init(&path->flow, machine);
    path->call_alignments = is_return;
    path->enters_kernel = false;
    if (is_return && !machine->call_pushes)
        flow_forget(&path->flow, machine->link);
}

/* Context switches return by popping their return address and jumping to it. */
static bool jumps_to_popped_word(struct flow *flow, const struct instruction *exit)
{
    const struct machine *machine = flow->machine;
    if (exit->via == NO_REGISTER || !machine->call_pushes)
        return false;
    flow_load(flow, machine->link, machine->sp, -machine->word_size);
    const struct flow_value *popped = &flow->registers[machine->link];
    return popped->loads && memcmp(popped, &flow->registers[exit->via], sizeof *popped) == 0;
}

/* Assembly that calls its own subroutines may keep its return address in any register. */
static void name_return_register(struct unwind_row *row)
{
    struct value_rule rule = row_get(row, row->return_register);
    if (rule.kind == VALUE_REGISTER_PLUS_OFFSET && !rule.offset) {
        row->return_register = rule.source;
        row_set(row, rule.source, (struct value_rule){.kind = VALUE_SAME});
    }
}

/* Compiled code has aligned its stack at each call. A path that has run on into the next routine,
 * after a call that never returns, finds no frame there, and so no alignment. */
static enum confidence judge(const struct code_path *path, const struct unwind_row *row)
{
    const struct machine *machine = path->flow.machine;
    if (row->cfa.kind != VALUE_REGISTER_PLUS_OFFSET || row->cfa.source != machine->sp)
        return FRAME_SURE;
    bool is_pushed = machine->call_pushes && row_get(row, machine->link).kind == VALUE_AT_OFFSET;
    if (row->cfa.offset < (is_pushed ? machine->word_size : 0))
        return FRAME_UNKNOWN;
    if (machine->call_pushes && !is_pushed && path->call_alignments)
        return FRAME_UNKNOWN;
    bool is_aligned = !(path->call_alignments & ~(1U << row->cfa.offset % CALL_ALIGNMENT));
    return is_aligned ? FRAME_SURE : FRAME_DOUBTFUL;
}

static enum confidence frame_by_exit(struct code_path *path, const struct instruction *exit,
                                     struct unwind_row *row)
{
    struct flow *flow = &path->flow;
    const struct machine *machine = flow->machine;
    bool returns = exit->control == CONTROL_RETURNS;
    if (jumps_to_popped_word(flow, exit)) {
        flow_add(flow, machine->sp, machine->sp, -machine->word_size);
        returns = true;
    } else if (returns && exit->via != NO_REGISTER) {
        flow_add(flow, machine->link, exit->via, 0);
    }
    struct unwind_row at_exit;
    machine_entry_row(machine, &at_exit);
    if (!flow_row(flow, &at_exit, row))
        return FRAME_UNKNOWN;
    enum confidence confidence = judge(path, row);
    name_return_register(row);
    return confidence == FRAME_SURE && !returns ? FRAME_DOUBTFUL : confidence;
}

enum confidence frame_by_return(struct code_graph *graph, uint64_t elf_addr, bool is_return,
                                struct unwind_row *row)
{
    enum confidence best = FRAME_UNKNOWN;
    const struct instruction *exit;
    code_search_begin(graph, elf_addr, elf_addr, (struct unwind_range){0, UINT64_MAX});
    for (unsigned tried = 0; best != FRAME_SURE && tried < MOST_EXITS_TRIED &&
                             (exit = code_search_next(graph, &elf_addr));) {
        if (exit->control != CONTROL_RETURNS && exit->control != CONTROL_JUMPS_INDIRECTLY)
            continue;
        struct code_path path;
        struct unwind_row found;
        path_init(&path, code_graph_machine(graph), is_return);
        code_search_follow(graph, elf_addr, &path);
        enum confidence confidence = frame_by_exit(&path, exit, &found);
        if (confidence > best) {
            best = confidence;
            memcpy(row, &found, row_size(&found));
        }
        tried += exit->control == CONTROL_RETURNS;
    }
    return best;
}

/* A new thread comes back from clone() on a stack of its own. It clears its frame pointer, or calls
 * without having kept its return address. */
static bool starts_a_thread(const struct code_path *path, const struct unwind_row *row)
{
    const struct machine *machine = path->flow.machine;
    int64_t fp;
    return path->enters_kernel && (row_get(row, machine->link).kind == VALUE_UNDEFINED ||
                                   (flow_offset(&path->flow, machine->fp, FLOW_ZERO, &fp) && !fp &&
                                    row_get(row, machine->fp).kind != VALUE_AT_OFFSET));
}

static bool frame_at(struct code_graph *graph, uint64_t reached_elf_addr, struct unwind_row *row)
{
    struct code_path path;
    path_init(&path, code_graph_machine(graph), false);
    code_search_follow(graph, reached_elf_addr, &path);
    bool has_cfa = flow_row_from_entry(&path.flow, row);
    if (starts_a_thread(&path, row)) {
        row_begin(row, ROW_OUTERMOST);
        return true;
    }
    name_return_register(row);
    return has_cfa && row_get(row, row->return_register).kind != VALUE_UNDEFINED;
}

/* No branch leads to the cases of a switch, but they have the frame of its jump. */
enum confidence frame_by_entry(struct code_graph *graph, struct unwind_range routine,
                               uint64_t elf_addr, struct unwind_row *row)
{
    enum confidence confidence = FRAME_UNKNOWN;
    struct unwind_row at_jump, at_entry;
    machine_entry_row(code_graph_machine(graph), &at_entry);
    routine.end++; /* a call can be the last instruction */
    code_search_begin(graph, routine.start, elf_addr, routine);
    const struct instruction *instruction;
    for (uint64_t reached; (instruction = code_search_next(graph, &reached));) {
        if (reached == elf_addr)
            return frame_at(graph, reached, row) ? FRAME_SURE : FRAME_UNKNOWN;
        if (instruction->control == CONTROL_JUMPS_INDIRECTLY && confidence == FRAME_UNKNOWN &&
            frame_at(graph, reached, &at_jump) && at_jump.cfa.offset > at_entry.cfa.offset) {
            memcpy(row, &at_jump, row_size(&at_jump));
            confidence = FRAME_DOUBTFUL;
        }
    }
    return confidence;
}

bool frame_by_stack_pointer(struct code_graph *graph, struct unwind_range routine,
                            uint64_t elf_addr, struct unwind_row *row)
{
    const struct machine *machine = code_graph_machine(graph);
    code_search_begin(graph, routine.start, elf_addr, routine);
    for (uint64_t reached = 0; reached != elf_addr;)
        if (!code_search_next(graph, &reached))
            return false;
    struct code_path path;
    path_init(&path, machine, false);
    code_search_follow(graph, elf_addr, &path);
    flow_forget(&path.flow, machine->fp);
    return flow_row_from_entry(&path.flow, row) && row->cfa.source == machine->sp;
}
