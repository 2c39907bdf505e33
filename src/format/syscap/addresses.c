#include "format/syscap/addresses.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "base/numbers.h"
#include "profile/pseudo_frames.h"

#define KERNEL_ADDRESSES UINT64_C(0xffffff0000000000)
#define FILELESS_ADDRESSES UINT64_C(0xca11000000000000)
#define JIT_TOKENS UINT64_C(0xe000000000000000)

enum { FUNCTION_BYTES = 16 };

void exported_addresses_fini(struct exported_addresses *addresses)
{
    vector_fini(&addresses->symbols);
    map_fini(&addresses->seen);
    map_fini(&addresses->modules);
    map_fini(&addresses->functions);
}

uint64_t exported_module_start(module_id module)
{
    return module * MODULE_RANGE_BYTES;
}

uint64_t exported_jit_token(function_id function)
{
    return JIT_TOKENS | function;
}

/* One byte into the function's range, so that the byte before it is inside too. */
static uint64_t numbered(uint64_t range, function_id function)
{
    return range + (uint64_t)function * FUNCTION_BYTES + 1;
}

/* True the first time. */
static bool note(struct exported_addresses *addresses, struct map *set, uint32_t owner, uint32_t id)
{
    size_t before = set->count;
    addresses->out_of_memory |= !map_put(set, id_pair(owner, id));
    return set->count > before;
}

/* Where a user frame's instruction is, or 0 if it has no place in a file. */
static uint64_t place_in_module(const struct profile *profile, const struct location *location)
{
    const struct module *module = &profile->modules.items[location->module];
    uint64_t offset = location_lookup_address(location) -
                      (module->flags & MODULE_FILE_OFFSETS ? 0 : module->elf_minus_offset);
    bool placed = location->kind == CODE_USER && location->flags & LOCATION_HAS_ADDRESS &&
                  module->build_id && offset < MODULE_RANGE_BYTES - 1;
    return placed ? exported_module_start(location->module) + offset : 0;
}

static void name_address(struct exported_addresses *addresses, int32_t pid, uint64_t inside,
                         function_id function)
{
    addresses->out_of_memory |=
        !vector_push(&addresses->symbols, (struct exported_symbol){inside, pid, function, true}) ||
        !vector_push(&addresses->symbols, (struct exported_symbol){inside + 1, pid, function});
}

struct stack_walk {
    int32_t pid;
    uint64_t context;
    bool has_user_frame; /* so the next is read as a return address */
};

static uint64_t address_of_frame(struct exported_addresses *addresses, struct stack_walk *walk,
                                 const struct location *location, const struct frame *frame,
                                 bool is_new)
{
    if (location->kind == CODE_KERNEL || location->kind == CODE_JIT) {
        if (is_new)
            note(addresses, &addresses->functions, location->kind, frame->function);
        walk->has_user_frame |= location->kind == CODE_JIT;
        return location->kind == CODE_JIT ? exported_jit_token(frame->function)
                                          : numbered(KERNEL_ADDRESSES, frame->function);
    }
    uint64_t place = place_in_module(addresses->profile, location);
    uint64_t inside = !place         ? numbered(FILELESS_ADDRESSES, frame->function)
                      : frame->outer ? numbered(INLINED_ADDRESSES, frame->function)
                                     : place;
    if (is_new)
        name_address(addresses, walk->pid, inside, frame->function);
    if (is_new && place)
        note(addresses, &addresses->modules, (uint32_t)walk->pid, location->module);
    bool as_return = walk->has_user_frame;
    walk->has_user_frame |= !is_inlined_address(inside);
    return inside + as_return;
}

/* False if the stack is full. */
static bool push_location(struct exported_addresses *addresses, struct stack_walk *walk,
                          location_id id)
{
    const struct profile *profile = addresses->profile;
    const struct location *location = &profile->locations.items[id];
    bool is_new = note(addresses, &addresses->seen, (uint32_t)walk->pid, id);
    uint64_t context = location->kind == CODE_KERNEL ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
    bool fits = true;
    for (frame_id frame = location->frame; frame; frame = profile->frames.items[frame].outer) {
        uint64_t address =
            address_of_frame(addresses, walk, location, &profile->frames.items[frame], is_new);
        fits = addresses->depth + 2 <= LONGEST_FRAME_STACK;
        if (fits && context != walk->context)
            addresses->stack[addresses->depth++] = walk->context = context;
        if (fits)
            addresses->stack[addresses->depth++] = address;
    }
    return fits;
}

/* Function 0 is none, and stands for the marker of a stack that is too deep for a frame. */
static void mark_truncated(struct exported_addresses *addresses, int32_t pid)
{
    uint64_t address = numbered(FILELESS_ADDRESSES, 0);
    if (note(addresses, &addresses->seen, (uint32_t)pid, 0))
        name_address(addresses, pid, address, 0);
    addresses->depth = LONGEST_FRAME_STACK - 2;
    addresses->stack[addresses->depth++] = PERF_CONTEXT_USER;
    addresses->stack[addresses->depth++] = address;
}

void exported_addresses_of_stack(struct exported_addresses *addresses, int32_t pid, stack_id stack)
{
    const struct stack_node *nodes = addresses->profile->stacks.items;
    struct stack_walk walk = {.pid = pid};
    addresses->depth = 0;
    while (stack && push_location(addresses, &walk, nodes[stack].location))
        stack = nodes[stack].caller;
    if (stack)
        mark_truncated(addresses, pid);
}

/* A line of the list has no room for white space in a name. */
void exported_kernel_symbols(const struct exported_addresses *addresses, struct buffer *to)
{
    const struct profile *profile = addresses->profile;
    for (function_id id = 1; id < profile->functions.count; id++) {
        if (!map_find(&addresses->functions, id_pair(CODE_KERNEL, id)))
            continue;
        buffer_printf(to, "%016" PRIx64 " t ", numbered(KERNEL_ADDRESSES, id) - 1);
        for (const char *name = profile_function_name(profile, id); *name; name++)
            buffer_put_byte(to, (uint8_t)*name <= ' ' ? '_' : (uint8_t)*name);
        buffer_put_byte(to, '\n');
    }
    if (to->size) /* ends the last function */
        buffer_printf(to, "%016" PRIx64 " t _etext\n",
                      numbered(KERNEL_ADDRESSES, (function_id)profile->functions.count));
}

static int by_pid_and_address(const void *left, const void *right)
{
    const struct exported_symbol *a = left, *b = right;
    int order = a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->address, b->address);
    order = order ? order : COMPARE(b->is_inside, a->is_inside);
    return order ? order : COMPARE(a->function, b->function);
}

/* Joins the symbols from `first` on into one entry that ends before `*end`. Gives the next. */
static size_t pass_entry(const struct exported_addresses *addresses, size_t first, uint64_t *end)
{
    const struct exported_symbol *symbols = addresses->symbols.items, *head = &symbols[first];
    size_t next = first;
    for (*end = head->address + 1; ++next < addresses->symbols.count;) {
        const struct exported_symbol *symbol = &symbols[next];
        bool continues =
            symbol->function == head->function && symbol->address >> 32 == head->address >> 32;
        if (symbol->pid != head->pid || (symbol->address >= *end && !continues))
            break;
        *end = symbol->address + 1;
    }
    return next;
}

struct string_table {
    struct buffer texts;
    struct map offsets; /* by the address of the text */
    size_t start;
};

static void string_table_fini(struct string_table *table)
{
    buffer_fini(&table->texts);
    map_fini(&table->offsets);
}

static void put_string_offset(struct buffer *to, struct string_table *table, const char *text)
{
    struct map_entry *entry = map_put(&table->offsets, (uintptr_t)text);
    if (entry && !entry->number) {
        entry->number = table->start + table->texts.size;
        buffer_put(&table->texts, text, strlen(text) + 1);
    }
    to->failed |= !entry || entry->number > UINT32_MAX || table->texts.failed;
    buffer_put_uint(to, entry ? entry->number : 0, sizeof(uint32_t));
}

void exported_user_symbols(struct exported_addresses *addresses, struct buffer *to)
{
    const struct profile *profile = addresses->profile;
    SCOPED(string_table) strings = {.start = SYMBOL_ENTRY_BYTES};
    uint64_t end;
    vector_sort(&addresses->symbols, by_pid_and_address);
    for (size_t i = 0; i < addresses->symbols.count; i = pass_entry(addresses, i, &end))
        strings.start += SYMBOL_ENTRY_BYTES;
    for (size_t i = 0; i < addresses->symbols.count;) {
        const struct exported_symbol *symbol = &addresses->symbols.items[i];
        i = pass_entry(addresses, i, &end);
        /* A frame with no file may be read as a return address. */
        buffer_put_uint(to, symbol->address - (symbol->address >= FILELESS_ADDRESSES), sizeof end);
        buffer_put_uint(to, end, sizeof end);
        buffer_put_uint(to, (uint32_t)symbol->pid, sizeof symbol->pid);
        put_string_offset(to, &strings,
                          symbol->function ? profile_function_name(profile, symbol->function)
                                           : marker_name(MARKER_TRUNCATED));
        put_string_offset(
            to, &strings,
            profile_module_name(profile, profile->functions.items[symbol->function].module));
        buffer_put_zeros(to, sizeof(uint32_t));
    }
    buffer_put_zeros(to, SYMBOL_ENTRY_BYTES);
    buffer_put(to, strings.texts.bytes, strings.texts.size);
}
