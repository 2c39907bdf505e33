#include "unwind/infer/flow.h"

void flow_init(struct flow *flow, const struct machine *machine)
{
    flow->machine = machine;
    flow->next_opaque = FLOW_OPAQUE;
    flow->store_count = 0;
    for (unsigned number = 0; number <= FLOW_ZERO; number++)
        flow->registers[number] = (struct flow_value){number};
}

static struct flow_value plus(struct flow_value value, int64_t offset)
{
    value.offsets[value.loads] = (int64_t)((uint64_t)value.offsets[value.loads] + offset);
    return value;
}

static bool is_equal(struct flow_value a, struct flow_value b)
{
    return a.base == b.base && memcmp(&a, &b, sizeof a) == 0;
}

/* Gives `store_count` if there is none. */
static size_t find_store(const struct flow *flow, struct flow_value address)
{
    size_t i = 0;
    while (i < flow->store_count && !is_equal(flow->stores[i].address, address))
        i++;
    return i;
}

static struct flow_value word_at(const struct flow *flow, struct flow_value address)
{
    size_t i = find_store(flow, address);
    if (i < flow->store_count)
        return flow->stores[i].value;
    if (address.loads == FLOW_MOST_LOADS)
        return (struct flow_value){flow->next_opaque};
    address.loads++;
    return address;
}

void flow_add(struct flow *flow, unsigned target, unsigned source, int64_t offset)
{
    flow->registers[target] = plus(flow->registers[source], offset);
}

void flow_forget(struct flow *flow, unsigned target)
{
    flow->registers[target] = (struct flow_value){flow->next_opaque++};
}

void flow_load(struct flow *flow, unsigned target, unsigned base, int64_t offset)
{
    flow->registers[target] = word_at(flow, plus(flow->registers[base], offset));
    flow->next_opaque++;
}

/* Registers are saved early, so the stores that find no room are of no interest. */
void flow_store(struct flow *flow, unsigned source, unsigned base, int64_t offset)
{
    struct flow_value address = plus(flow->registers[base], offset);
    size_t i = find_store(flow, address);
    if (i == FLOW_MOST_STORES)
        return;
    flow->store_count += i == flow->store_count;
    flow->stores[i].address = address;
    flow->stores[i].value = flow->registers[source];
}

static struct value_rule as_rule(struct flow_value value)
{
    if (value.base >= FLOW_ZERO || value.loads > 1)
        return (struct value_rule){.kind = VALUE_UNDEFINED};
    if (!value.loads)
        return value_of_register(value.base, value.offsets[0]);
    return (struct value_rule){.kind = VALUE_LOADED_PLUS_OFFSET,
                               .source = value.base,
                               .slot_offset = (int32_t)value.offsets[0],
                               .offset = value.offsets[1]};
}

static struct value_rule as_rule_by_cfa(struct flow_value value, struct flow_value cfa)
{
    if (value.base == cfa.base && value.loads == cfa.loads + 1 && !value.offsets[value.loads] &&
        (!cfa.loads || value.offsets[0] == cfa.offsets[0]))
        return value_at((int64_t)((uint64_t)value.offsets[cfa.loads] - cfa.offsets[cfa.loads]));
    return as_rule(value);
}

bool flow_row(const struct flow *flow, const struct unwind_row *reached, struct unwind_row *row)
{
    struct flow_value cfa = plus(flow->registers[reached->cfa.source], reached->cfa.offset);
    row_begin(row, reached->kind);
    row->return_register = reached->return_register;
    row->cfa = as_rule(cfa);
    for (unsigned number = 0; number < UNWIND_GENERAL_COUNT; number++) {
        struct value_rule rule = row_get(reached, number);
        struct flow_value value = flow->registers[number];
        if (rule.kind == VALUE_AT_OFFSET)
            value = word_at(flow, plus(cfa, rule.offset));
        if (!is_equal(value, (struct flow_value){number}) && number != flow->machine->sp)
            row_set(row, number, as_rule_by_cfa(value, cfa));
    }
    return row->cfa.kind != VALUE_UNDEFINED &&
           row_get(row, row->return_register).kind != VALUE_UNDEFINED;
}

/* Where a register's first value was saved, from the first stack pointer. */
static bool find_save(const struct flow *flow, unsigned number, int64_t *offset)
{
    for (size_t i = 0; i < flow->store_count; i++) {
        struct flow_value address = flow->stores[i].address;
        *offset = address.offsets[0];
        if (address.base == flow->machine->sp && !address.loads && *offset < 0 &&
            is_equal(flow->stores[i].value, (struct flow_value){number}))
            return true;
    }
    return false;
}

/* A frame pointer is best, since other paths to the place may have moved the stack pointer. */
static bool find_frame_base(const struct flow *flow, unsigned *base, int64_t *offset)
{
    const struct machine *machine = flow->machine;
    int64_t slot;
    if (flow_offset(flow, *base = machine->fp, machine->sp, offset) &&
        find_save(flow, machine->fp, &slot) && slot == *offset &&
        (flow->registers[machine->sp].base != machine->sp ||
         flow->registers[machine->sp].offsets[0] <= slot))
        return true;
    if (flow_offset(flow, *base = machine->sp, machine->sp, offset))
        return *offset <= 0;
    for (*base = UNWIND_GENERAL_COUNT; (*base)-- > 0;)
        if (flow_offset(flow, *base, machine->sp, offset))
            return true;
    return false;
}

/* A loop that the flow did not go round may change a register, so its slot comes first. */
static struct value_rule first_value_of(const struct flow *flow, unsigned number, int64_t cfa)
{
    int64_t slot, sp;
    if (find_save(flow, number, &slot) &&
        (!flow_offset(flow, flow->machine->sp, flow->machine->sp, &sp) || slot >= sp ||
         !is_equal(flow->registers[number], (struct flow_value){number})))
        return value_at(slot - cfa);
    if (is_equal(flow->registers[number], (struct flow_value){number}))
        return (struct value_rule){.kind = VALUE_SAME};
    for (unsigned holder = 0; holder < UNWIND_GENERAL_COUNT; holder++)
        if (is_equal(flow->registers[holder], (struct flow_value){number}))
            return value_of_register(holder, 0);
    return (struct value_rule){.kind = VALUE_UNDEFINED};
}

bool flow_row_from_entry(const struct flow *flow, struct unwind_row *row)
{
    unsigned base;
    int64_t offset;
    bool has_base = find_frame_base(flow, &base, &offset);
    machine_entry_row(flow->machine, row);
    int64_t cfa = row->cfa.offset;
    row->cfa = value_of_register(base, (int64_t)((uint64_t)cfa - offset));
    for (unsigned number = 0; number < UNWIND_GENERAL_COUNT; number++) {
        struct value_rule rule = first_value_of(flow, number, cfa);
        if (rule.kind != VALUE_SAME && number != flow->machine->sp)
            row_set(row, number, rule);
    }
    return has_base;
}
