#include "base/numbers.h"
#include "unwind/arch/machines.h"
#include "unwind/extension.h"
#include "unwind/infer/inference.h"
#include "unwind/table_private.h"

/* How far entry code may reach, where neither rules nor a symbol's size tell. */
enum { ENTRY_CODE_BYTES = 128, RESET_CODE_BYTES = 1024 };

static const char *const ENTRY_NAMES[] = {
    "_start",          "_dl_start_user", "__start_context",  "__startcontext", "make_fcontext",
    "_mainCRTStartup", "Reset_Handler",  "prvTaskExitError", "z_thread_entry", "osThreadExit",
};

/* The rules nearest to an address. */
struct coverage {
    const struct cfi_section *section; /* NULL if none cover it */
    struct cfi_function function;
    uint64_t last_end; /* of the functions that start at or before it; or 0 */
};

struct unwind_table *unwind_table_new(const struct unwind_source *source, struct error *err)
{
    struct unwind_table *table = calloc(1, sizeof *table);
    if (!table)
        return as_null(fail_memory(err));
    const struct machine *machine = machine_of(source->arch);
    table->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    table->machine = machine;
    table->source = *source;
    table->debug_frame = (struct cfi_section){machine, .is_debug_frame = true};
    table->eh_frame = (struct cfi_section){machine, source->eh_frame, source->eh_frame_hdr};
    return table;
}

void unwind_table_extend(struct unwind_table *table, struct unwind_extension *extension)
{
    table->extension = extension;
}

void unwind_table_free(struct unwind_table *table)
{
    if (!table)
        return;
    if (table->extension)
        table->extension->free(table->extension);
    rule_map_fini(&table->short_rules);
    rule_map_fini(&table->rows);
    rule_map_fini(&table->return_addresses);
    inference_free(table->inference);
    arena_fini(&table->row_arena);
    cfi_section_fini(&table->eh_frame);
    cfi_section_fini(&table->debug_frame);
    cfi_bookmarks_fini(&table->bookmarks);
    pthread_mutex_destroy(&table->lock);
    free(table);
}

static bool search(struct cfi_section *section, uint64_t elf_addr, struct coverage *coverage)
{
    if (!cfi_function_before(section, elf_addr, &coverage->function))
        return false;
    coverage->last_end = MAX(coverage->last_end, coverage->function.range.end);
    if (!range_contains(coverage->function.range, elf_addr))
        return false;
    coverage->section = section;
    return true;
}

static struct coverage coverage_of(struct unwind_table *table, uint64_t elf_addr)
{
    struct coverage coverage = {0};
    if (search(&table->eh_frame, elf_addr, &coverage))
        return coverage;
    if (!table->tried_debug_frame && table->source.load_debug_frame)
        table->debug_frame.data = table->source.load_debug_frame(table->source.context);
    table->tried_debug_frame = true;
    search(&table->debug_frame, elf_addr, &coverage);
    if (table->eh_frame.lacks_memory || table->debug_frame.lacks_memory)
        source_lacks_memory(&table->source);
    return coverage;
}

/* All the code without rules around an address that has none. */
static struct unwind_range gap_around(struct unwind_table *table, const struct coverage *coverage,
                                      uint64_t elf_addr)
{
    uint64_t end = MIN(cfi_start_after(&table->eh_frame, elf_addr),
                       cfi_start_after(&table->debug_frame, elf_addr));
    return (struct unwind_range){coverage->last_end, end};
}

/* NULL if the instructions cannot be decoded. */
static struct inference *inference_of(struct unwind_table *table)
{
    const struct unwind_source *source = &table->source;
    struct error err;
    if (table->tried_inference || !table->machine->instructions || !source->read)
        return table->inference;
    table->tried_inference = true;
    table->inference = inference_new(table->machine, source, &err);
    if (!table->inference && err.kind == ERROR_MEMORY)
        source_lacks_memory(source);
    else if (!table->inference && source->lack_decoder)
        source->lack_decoder(source->context, err.message);
    return table->inference;
}

static bool covered_row(struct unwind_table *table, const struct coverage *coverage,
                        uint64_t elf_addr, struct unwind_row *row)
{
    return coverage->section &&
           cfi_row_at(coverage->section, &coverage->function, &table->bookmarks, elf_addr, row);
}

static uint64_t entry_reach(const struct unwind_table *table)
{
    return table->machine->is_firmware ? RESET_CODE_BYTES : ENTRY_CODE_BYTES;
}

bool table_names_an_entry(const struct unwind_table *table, uint64_t elf_addr)
{
    struct unwind_range range;
    const char *name = table_symbol(table, elf_addr, &range);
    for (size_t i = 0; name && i < COUNT_OF(ENTRY_NAMES); i++)
        if (strcmp(name, ENTRY_NAMES[i]) == 0)
            return elf_addr - range.start < entry_reach(table);
    return false;
}

/* Entry code without rules runs until another function begins. */
static bool is_entry_code(struct unwind_table *table, const struct coverage *coverage,
                          uint64_t elf_addr)
{
    uint64_t entry = table->source.entry_elf_addr;
    if (!table->source.has_entry)
        return false;
    if (coverage->section)
        return range_contains(coverage->function.range, entry);
    if (elf_addr - entry >= entry_reach(table) || coverage->last_end > entry)
        return false;
    struct unwind_range symbol, gap = gap_around(table, coverage, elf_addr);
    if (table_symbol(table, elf_addr, &symbol))
        return symbol.start <= entry;
    return gap.end - entry <= entry_reach(table) || !inference_of(table) ||
           infer_routine(table->inference, gap, elf_addr).start <= entry;
}

/* A function's address that was put on a new stack, for the first function to return into. The
 * code before it is a stranger's, whose rule would invent a frame. */
static bool planted_row(struct unwind_table *table, uint64_t elf_addr, struct unwind_row *row)
{
    if (table->machine->call_before(&table->source, elf_addr).is_call)
        return false;
    struct coverage coverage = coverage_of(table, elf_addr);
    struct unwind_range function = coverage.function.range;
    if ((!coverage.section && !table_symbol(table, elf_addr, &function)) ||
        function.start != elf_addr)
        return false;
    bool is_entry = (covered_row(table, &coverage, elf_addr, row) && row->kind == ROW_OUTERMOST) ||
                    table_names_an_entry(table, elf_addr);
    row_begin(row, is_entry ? ROW_OUTERMOST : ROW_NONE);
    return true;
}

/* Trampolines and planted addresses lie at the seams between functions. Code elsewhere is left
 * unread, and its pages on the disk. */
static bool seam_row(struct unwind_table *table, const struct coverage *coverage, uint64_t elf_addr,
                     bool is_return, struct unwind_row *row)
{
    const struct machine *machine = table->machine;
    const struct cfi_function *function = &coverage->function;
    if (coverage->section && !function->common.is_signal_frame && function->range.end != elf_addr &&
        (is_return || function->range.start != elf_addr))
        return false;
    if (!(machine->recognise && machine->recognise(&table->source, elf_addr, row)) &&
        !(is_return && planted_row(table, elf_addr, row)))
        return false;
    row->planted = true;
    return true;
}

static bool stub_row(const struct unwind_table *table, uint64_t elf_addr, struct unwind_row *row)
{
    for (size_t i = 0; i < UNWIND_STUB_SECTIONS; i++) {
        struct unwind_bytes stubs = table->source.stubs[i];
        if (elf_addr - stubs.elf_addr >= stubs.size)
            continue;
        machine_entry_row(table->machine, row);
        if (table->machine->adjust_for_stub)
            table->machine->adjust_for_stub(stubs, elf_addr, row);
        return true;
    }
    return false;
}

static bool inferred_row(struct unwind_table *table, const struct coverage *coverage,
                         uint64_t elf_addr, bool is_return, struct unwind_row *row)
{
    const struct machine *machine = table->machine;
    if (machine->infer && machine->infer(&table->source, elf_addr, is_return, row))
        return true;
    struct unwind_range gap = gap_around(table, coverage, elf_addr - is_return);
    return inference_of(table) && infer_row(table->inference, gap, elf_addr, is_return, row);
}

static void row_without_cfi(struct unwind_table *table, const struct coverage *coverage,
                            uint64_t elf_addr, bool is_return, struct unwind_row *row)
{
    if (table_names_an_entry(table, elf_addr - is_return))
        row_begin(row, ROW_OUTERMOST);
    else if (!inferred_row(table, coverage, elf_addr, is_return, row))
        row_begin(row, ROW_NONE);
}

static void row_by_cfi(struct unwind_table *table, const struct coverage *coverage,
                       uint64_t elf_addr, bool is_return, struct unwind_row *row)
{
    const struct machine *machine = table->machine;
    if (!covered_row(table, coverage, elf_addr - is_return, row))
        row_begin(row, ROW_NONE);
    if (row->kind == ROW_CALL && machine->correct)
        machine->correct(&table->source, coverage->function.range, elf_addr, is_return, row);
    row->planted = row->kind == ROW_SIGNAL;
}

void table_row_at(struct unwind_table *table, uint64_t elf_addr, bool is_return,
                  struct unwind_row *row)
{
    uint64_t lookup_addr = elf_addr - is_return; /* a call can be its function's last instruction */
    if (!is_return && stub_row(table, elf_addr, row))
        return;
    const struct unwind_extension *extension = table->extension;
    if (extension && extension->row(extension, &table->source, elf_addr, is_return, row))
        return;
    struct coverage coverage = coverage_of(table, lookup_addr);
    if (seam_row(table, &coverage, elf_addr, is_return, row))
        return;
    if (is_entry_code(table, &coverage, lookup_addr))
        row_begin(row, ROW_OUTERMOST);
    else if (coverage.section)
        row_by_cfi(table, &coverage, elf_addr, is_return, row);
    else
        row_without_cfi(table, &coverage, elf_addr, is_return, row);
}

void table_inferred_row_at(struct unwind_table *table, uint64_t elf_addr, bool is_return,
                           struct unwind_row *row)
{
    struct coverage coverage = coverage_of(table, elf_addr - is_return);
    if (!coverage.section || !inference_of(table) ||
        !infer_row(table->inference, coverage.function.range, elf_addr, is_return, row))
        row_begin(row, ROW_NONE);
    else
        infer_without_frame_pointer(table->inference, coverage.function.range, elf_addr, row);
}

static bool holds_code(const struct unwind_table *table, uint64_t elf_addr)
{
    struct code_buffer buffer;
    struct cursor code = code_at(&table->source, elf_addr, &buffer);
    return cursor_left(&code);
}

bool unwind_table_function(struct unwind_table *table, uint64_t elf_addr,
                           struct unwind_range *function)
{
    if (!table->machine)
        return false;
    LOCK_TABLE(table);
    struct coverage coverage = coverage_of(table, elf_addr);
    struct unwind_range symbol;
    if (coverage.section)
        *function = coverage.function.range;
    else if (!table_symbol(table, elf_addr, &symbol) && holds_code(table, elf_addr) &&
             inference_of(table))
        *function =
            infer_routine(table->inference, gap_around(table, &coverage, elf_addr), elf_addr);
    else
        return false;
    return true;
}
