#include "record/linux/probes/span_sites.h"

#include "base/text.h"
#include "decode/direct_call.h"
#include "process/dso_unwind.h"
#include "unwind/arch/machines.h"
#include "unwind/cfi/fde.h"
#include "unwind/infer/code_graph.h"

enum { MOST_ROUTINES = 48, SCANNED_BYTES = 1 << 16 };

struct routine {
    struct binary *binary;
    struct unwind_range code;
};

static struct routine routine_of(struct binary *binary, const struct symbol *symbol)
{
    return (struct routine){binary, {symbol->address, symbol->address + symbol->size}};
}

struct exit_search {
    struct probe_sites *sites;
    const struct code_files *files;
    struct routine routines[MOST_ROUTINES]; /* the function, and all that it jumps to */
    size_t count;
    uint8_t language; /* PROBE_IN_GO, or 0 */
    bool has_unknown_exit;

    struct unwind_source source; /* of the routine at hand */
    struct code_graph *graph;
};

static void exit_search_fini(struct exit_search *search)
{
    code_graph_free(search->graph);
}

static size_t read_code(void *binary, uint64_t elf_addr, void *to, size_t size)
{
    return binary_read(binary, elf_addr, to, size);
}

/* A damaged symbol or section may claim any size. */
static bool is_in_file(const struct exit_search *search, uint64_t elf_addr)
{
    return binary_read(search->source.context, elf_addr, &(uint8_t){0}, 1) == 1;
}

static bool turn_to(struct exit_search *search, struct binary *binary, struct error *err)
{
    if (search->source.context == binary)
        return true;
    code_graph_free(search->graph);
    search->source = (struct unwind_source){arch_of_host(), .context = binary, .read = read_code};
    search->graph = code_graph_new(machine_of(arch_of_host()), &search->source, err);
    return search->graph;
}

static void add_site(struct exit_search *search, uint64_t elf_addr, enum probe_role role)
{
    search->has_unknown_exit |= role == PROBE_JUMP;
    probe_sites_add(search->sites, search->source.context, elf_addr, 0,
                    (union probe_cookie){.is.roles = role | search->language});
}

static bool add_routine(struct exit_search *search, struct routine routine)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->routines[i].binary == routine.binary &&
            search->routines[i].code.start == routine.code.start)
            return true;
    if (search->count == MOST_ROUTINES)
        return false;
    search->routines[search->count++] = routine;
    return true;
}

/* A stripped function is known by its unwind rules. */
static bool follow_unnamed(struct exit_search *search, struct binary *binary, uint64_t target)
{
    SCOPED(cfi_section) rules = {machine_of(arch_of_host()),
                                 dso_unwind_section(binary, ".eh_frame"),
                                 dso_unwind_section(binary, ".eh_frame_hdr")};
    struct cfi_function function;
    return cfi_function_before(&rules, target, &function) &&
           range_contains(function.range, target) &&
           add_routine(search, (struct routine){binary, function.range});
}

/* False if it is not known where a jump leads. */
static bool follow(struct exit_search *search, uint64_t target)
{
    struct binary *binary = search->source.context;
    const struct symbol *symbol = symbols_at(binary_symbols(binary), target);
    if (!symbol)
        return follow_unnamed(search, binary, target);
    if (!symbol->is_stub)
        return add_routine(search, routine_of(binary, symbol));
    const char *stub = symbol_name(binary_symbols(binary), symbol);
    SCOPED(buffer) name = {0};
    SCOPED(probed_function) callee = {0};
    buffer_put(&name, stub, strcspn(stub, "@"));
    bool is_known = probed_function_find(&callee, buffer_text(&name), search->files->list.items,
                                         search->files->list.count, NULL);
    for (size_t i = 0; is_known && i < callee.copies.count; i++)
        is_known = add_routine(search, routine_of(callee.binary, callee.copies.items[i]));
    return is_known;
}

/* Whether it makes the frame larger (-1) or smaller (1). */
static int frame_change(const struct instruction *instruction, unsigned sp)
{
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->kind == EFFECT_ADD && effect->value == sp)
            return effect->base == sp && effect->offset < 0 ? -1 : 1;
    }
    return 0;
}

/* The decoder takes a jump through the global offset table for a return. */
static bool is_x86_jump(const struct exit_search *search, uint64_t elf_addr)
{
    enum { INDIRECT_JUMP = 0xff };
    uint8_t bytes[2] = {0}; /* it may have a prefix */
    binary_read(search->source.context, elf_addr, bytes, sizeof bytes);
    return arch_of_host() == ARCH_X86_64 &&
           bytes[*bytes == 0xf2 || *bytes == 0x3e] == INDIRECT_JUMP;
}

/* An indirect jump inside a frame is a switch, which may be very hot. */
static void add_exits(struct exit_search *search, struct unwind_range code)
{
    uint64_t entry = search->routines->code.start;
    bool has_frame = false, is_in_frame = false;
    for (uint64_t at = code.start, size = 1; at < code.end && is_in_file(search, at); at += size) {
        const struct instruction own = code_graph_instruction(search->graph, at);
        uint64_t target = own.target_elf_addr;
        bool jumps = own.control == CONTROL_JUMPS || own.control == CONTROL_BRANCHES;
        int change = frame_change(&own, code_graph_machine(search->graph)->sp);
        size = MAX(own.size, 1);
        if (own.control == CONTROL_RETURNS && !is_x86_jump(search, at))
            add_site(search, at, PROBE_RETURN);
        else if (jumps && target == entry && search->source.context == search->routines->binary)
            add_site(search, at, PROBE_REENTRY);
        else if (own.control == CONTROL_RETURNS ||
                 (own.control == CONTROL_JUMPS_INDIRECTLY && !is_in_frame) ||
                 (jumps && !range_contains(code, target) && !follow(search, target)))
            add_site(search, at, PROBE_JUMP);
        has_frame |= change < 0;
        is_in_frame = own.control >= CONTROL_JUMPS ? has_frame : change ? change < 0 : is_in_frame;
    }
}

/* A probe in the middle of an instruction would change it, so the caller is decoded up to there. */
static void add_return_site(struct exit_search *search, uint64_t call)
{
    const struct symbol *caller = symbols_at(binary_symbols(search->source.context), call);
    uint64_t at = caller ? caller->address : UINT64_MAX;
    while (at < call && is_in_file(search, at))
        at += MAX(code_graph_instruction(search->graph, at).size, 1);
    if (at == call)
        add_site(search, at + code_graph_instruction(search->graph, at).size, PROBE_RETURNED);
}

static bool add_return_sites(struct exit_search *search, struct error *err)
{
    const struct routine function = *search->routines;
    struct binary_range text = {0};
    AUTO_FREE uint8_t *bytes = calloc(SCANNED_BYTES + DIRECT_CALL_MOST_BYTES, 1);
    if (!bytes)
        return fail_memory(err);
    if (!turn_to(search, function.binary, err))
        return false;
    binary_find_section(function.binary, ".text", &text);
    for (uint64_t at = text.address; at < text.address + text.size && is_in_file(search, at);
         at += SCANNED_BYTES) {
        size_t size =
            binary_read(function.binary, at, bytes, SCANNED_BYTES + DIRECT_CALL_MOST_BYTES);
        for (size_t i = 0; i < MIN(size, SCANNED_BYTES); i++) {
            uint64_t end = at + i + DIRECT_CALL_MOST_BYTES;
            if (direct_call_target(arch_of_host(), bytes + i, end) == function.code.start)
                add_return_site(search, end - direct_call_bytes(arch_of_host()));
        }
    }
    return true;
}

static bool is_go(struct binary *binary, const struct symbol *symbol)
{
    return strchr(symbol_name(binary_symbols(binary), symbol), '.') &&
           symbols_find(binary_symbols(binary), "runtime.main", NULL);
}

static bool add_copy(struct probe_sites *sites, struct binary *binary, const struct symbol *symbol,
                     uint16_t span, const struct code_files *files, struct error *err)
{
    SCOPED(exit_search) search = {
        sites, files, {routine_of(binary, symbol)}, 1, is_go(binary, symbol) ? PROBE_IN_GO : 0};
    probe_sites_add(sites, binary, symbol->address, 0,
                    (union probe_cookie){.is = {PROBE_ENTRY | search.language, .span = span}});
    for (size_t i = 0; i < search.count; i++) {
        if (!turn_to(&search, search.routines[i].binary, err))
            return false;
        add_exits(&search, search.routines[i].code);
    }
    return !search.has_unknown_exit || add_return_sites(&search, err);
}

bool span_sites_add(struct probe_sites *sites, const struct probed_function *function,
                    uint16_t span, const struct code_files *files, struct error *err)
{
    for (size_t i = 0; i < function->copies.count; i++)
        if (!add_copy(sites, function->binary, function->copies.items[i], span, files, err))
            return false;
    return true;
}
