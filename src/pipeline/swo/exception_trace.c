#include "pipeline/swo/exception_trace.h"

#include <stdio.h>

#include "base/numbers.h"
#include "process/dso_unwind.h"
#include "profile/pseudo_frames.h"

/* Noise could otherwise nest without end. */
enum { DEEPEST_NESTING = 32, MOST_NODES = 65536 };
enum { FIRST_IRQ = 16, EXCEPTION_COUNT = 512 };

void exception_trace_fini(struct exception_trace *trace)
{
    vector_fini(&trace->nodes);
    map_fini(&trace->inner);
}

/* 0 if the exception is not active. */
static uint32_t active_node(const struct exception_trace *trace, unsigned number)
{
    uint32_t node = trace->active;
    while (node && trace->nodes.items[node].number != number)
        node = trace->nodes.items[node].outer;
    return node;
}

/* An exception cannot preempt itself, so if it is active already, its exit was lost. */
static void enter(struct exception_trace *trace, unsigned number)
{
    if (!trace->nodes.count && (trace->failed |= !vector_resize(&trace->nodes, 1)))
        return;
    uint32_t again = active_node(trace, number);
    uint32_t outer = again ? trace->nodes.items[again].outer : trace->active;
    if (trace->nodes.items[outer].depth == DEEPEST_NESTING || trace->nodes.count >= MOST_NODES)
        outer = 0;
    struct map_entry *entry = map_put(&trace->inner, id_pair(outer, number));
    struct nesting node = {outer, number, trace->nodes.items[outer].depth + 1};
    if (entry && !entry->number && vector_push(&trace->nodes, node))
        entry->number = trace->nodes.count - 1;
    trace->active = entry ? entry->number : 0;
    trace->failed |= !trace->active;
}

void exception_trace_add(struct exception_trace *trace, struct itm_packet packet)
{
    uint32_t node;
    switch (packet.kind) {
    case ITM_EXCEPTION_ENTRY:
        enter(trace, packet.value);
        if (trace->active)
            trace->nodes.items[trace->active].entries++;
        break;
    case ITM_EXCEPTION_EXIT:
        node = active_node(trace, packet.value);
        trace->active = node ? trace->nodes.items[node].outer : trace->active;
        break;
    case ITM_EXCEPTION_RETURN:
        trace->active = active_node(trace, packet.value);
        if (packet.value && !trace->active) /* it was entered before the capture, or in a gap */
            enter(trace, packet.value);
        break;
    case ITM_TIMESTAMP:
        if (trace->timed)
            trace->nodes.items[trace->timed].ticks += packet.value;
        trace->timed = trace->active;
        break;
    case ITM_OVERFLOW:
        trace->active = trace->timed = 0;
        break;
    default:
        break;
    }
}

/* NULL unless the exception has a function to itself. The table's length is not known, but nothing
 * that follows it is likely to hold a handler's address. */
static const char *handler_of(struct binary *firmware, unsigned number)
{
    uint32_t vectors[EXCEPTION_COUNT] = {0};
    uint64_t table;
    if (!dso_find_vector_table(firmware, &table))
        return NULL;
    binary_read(firmware, table, vectors, sizeof vectors);
    for (unsigned other = 0; other < EXCEPTION_COUNT; other++)
        if (other != number && vectors[other] == vectors[number])
            return NULL;
    const struct symbols *symbols = binary_symbols(firmware);
    uint32_t address = le32toh(vectors[number]) - 1;
    const struct symbol *symbol = symbols_at(symbols, address);
    return symbol && symbol->address == address ? symbol_name(symbols, symbol) : NULL;
}

static location_id locate(struct profile *profile, struct binary *firmware, unsigned number)
{
    static const char *const SYSTEM[FIRST_IRQ] = {
        [1] = "Reset", "NMI",           "HardFault",    "MemManage",     "BusFault", "UsageFault",
        "SecureFault", [11] = "SVCall", "DebugMonitor", [14] = "PendSV", "SysTick"};
    char numbered[24];
    snprintf(numbered, sizeof numbered, "IRQ %d", (int)number - FIRST_IRQ);
    const char *name = handler_of(firmware, number);
    name = name ? name : number < FIRST_IRQ && SYSTEM[number] ? SYSTEM[number] : numbered;
    return profile_intern_named_location(
        profile, (struct location){.frame = profile_plain_frame(profile, 0, name)});
}

static stack_id stack_of(const struct exception_trace *trace, struct profile *profile,
                         struct binary *firmware, uint32_t node)
{
    location_id locations[DEEPEST_NESTING];
    size_t count = 0;
    for (; node; node = trace->nodes.items[node].outer)
        locations[count++] = locate(profile, firmware, trace->nodes.items[node].number);
    return profile_build_stack(profile, locations, count, &(enum walk_end){WALK_UNKNOWN},
                               STATE_RUNNING);
}

static void add_row(struct profile *profile, struct sample sample, const char *event,
                    uint64_t weight)
{
    if (!weight)
        return;
    sample.event =
        profile_intern_event(profile, (struct event){profile_intern_string(profile, event),
                                                     profile_intern_string(profile, UNIT_COUNT)});
    sample.weight = (int64_t)weight;
    profile_add_sample(profile, &sample);
}

void exception_trace_flush(struct exception_trace *trace, struct profile *profile,
                           struct binary *firmware, struct sample sample)
{
    for (uint32_t id = 1; id < trace->nodes.count; id++) {
        struct nesting *node = &trace->nodes.items[id];
        if (!node->entries && !node->ticks)
            continue;
        sample.stack = stack_of(trace, profile, firmware, id);
        sample.count = MIN(node->entries, UINT32_MAX);
        add_row(profile, sample, "exceptions", node->entries);
        add_row(profile, sample, "exception-ticks", node->ticks);
        node->entries = node->ticks = 0;
    }
    if (trace->failed)
        profile->failure = PROFILE_NO_MEMORY;
}
