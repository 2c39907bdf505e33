#include "format/common/disassembly.h"

#include <inttypes.h>

#include "base/text.h"
#include "elf/disassemble.h"
#include "process/dso_unwind.h"
#include "symbolize/frames/location_batch.h"
#include "symbolize/module_binary.h"
#include "symbolize/short_names.h"

struct binary *disassembly_find_code(const struct annotation *annotation,
                                     const struct binary_options *options, struct error *err)
{
    const struct profile *profile = annotation->profile;
    const struct module *module =
        &profile->modules.items[profile->functions.items[annotation->function].module];
    const char *path = profile_text(profile, module->path);
    if (module->kind != CODE_USER)
        return as_null(fail(err, "the code of the kernel and of a JIT is in no file; see `cairn "
                                 "callers` for this function"));
    if (!annotation->addresses.rows.count)
        return as_null(fail(err, "the profile holds no addresses; record one with `cairn record`"));
    if (module->flags & MODULE_FILE_OFFSETS)
        return as_null(fail(err, "%s was not at hand; give it with --elf or --debug-dir", path));
    return module_open_binary(profile, module, options, err);
}

static struct unwind_range range_around(struct binary *binary, struct unwind_table *table,
                                        uint64_t elf_addr)
{
    const struct symbol *symbol = symbols_at(binary_symbols(binary), elf_addr);
    struct unwind_range range;
    if (symbol)
        return (struct unwind_range){symbol->address, symbol->address + symbol->size};
    return unwind_table_function(table, elf_addr, &range)
               ? range
               : (struct unwind_range){elf_addr, elf_addr + 1};
}

/* Passes the spots that lie in the range. */
static bool read_range(struct disassembly *code, struct disassembler *disassembler,
                       struct unwind_range range, const struct tally_row **spot, struct error *err)
{
    const struct tally *spots = &code->annotation->addresses;
    const struct tally_row *end = spots->rows.items + spots->rows.count;
    for (uint64_t address = range.start; address < range.end;) {
        struct instruction row = {.spot.key.low = address, .text = code->texts.size};
        row.size = disassemble(disassembler, address, &code->texts, &row.jump_target);
        if (!row.size)
            break;
        buffer_put_byte(&code->texts, '\0');
        for (address += row.size; *spot < end && (*spot)->key.low < address; ++*spot) {
            cost_add(&row.spot.self, (*spot)->self);
            cost_add(&row.spot.total, (*spot)->total);
        }
        if (code->texts.failed || !vector_push(&code->instructions, row))
            return fail_memory(err);
    }
    return true;
}

static bool read_instructions(struct disassembly *code, const struct monitor *monitor,
                              struct error *err)
{
    AUTO(disassembler) *disassembler = disassembler_new(code->binary, monitor, err);
    AUTO(unwind_table) *table = disassembler ? dso_unwind_table_new(code->binary, err) : NULL;
    const struct tally *spots = &code->annotation->addresses;
    for (const struct tally_row *spot = spots->rows.items;
         table && spot < spots->rows.items + spots->rows.count;) {
        const struct tally_row *first = spot;
        if (!read_range(code, disassembler, range_around(code->binary, table, spot->key.low), &spot,
                        err))
            return false;
        if (spot == first)
            return fail(err,
                        "%s holds no code at 0x%" PRIx64 "; give the binary itself with --elf "
                        "or --debug-dir",
                        binary_facts(code->binary)->path, spot->key.low);
    }
    return table != NULL;
}

static bool symbolize_instructions(struct disassembly *code, struct error *err)
{
    size_t count = code->instructions.count;
    AUTO_FREE uint64_t *elf_addrs = array_new(count, sizeof *elf_addrs);
    if (!elf_addrs)
        return fail_memory(err);
    for (size_t i = 0; i < count; i++)
        elf_addrs[i] = code->instructions.items[i].spot.key.low;
    code->names = profile_of_addresses(code->binary, elf_addrs, count, SYMBOLIZE_LINES, err);
    return code->names && profile_shorten_names(code->names, err);
}

const struct frame *disassembly_frame(const struct disassembly *code, size_t instruction)
{
    return &code->names->frames.items[code->names->locations.items[instruction + 1].frame];
}

/* Whether a function of the disassembly's own names is the annotated one, and not just a namesake.
 */
static bool is_annotated(const struct disassembly *code, function_id id)
{
    const struct profile *profile = code->annotation->profile, *names = code->names;
    const struct function *wanted = &profile->functions.items[code->annotation->function];
    const struct function *found = &names->functions.items[id];
    return text_equal(profile_text(names, found->full_name),
                      profile_text(profile, wanted->full_name)) &&
           (!wanted->line ||
            (found->line == wanted->line &&
             text_equal(profile_text(names, found->file), profile_text(profile, wanted->file))));
}

const struct frame *disassembly_own_frame(const struct disassembly *code, size_t instruction)
{
    for (const struct frame *frame = disassembly_frame(code, instruction); frame->function;
         frame = &code->names->frames.items[frame->outer]) {
        if (is_annotated(code, frame->function))
            return frame;
    }
    return NULL;
}

bool disassembly_is_near_a_cost(const struct disassembly *code, size_t instruction, size_t context)
{
    size_t end = MIN(instruction + context + 1, code->instructions.count);
    for (size_t i = instruction - MIN(instruction, context); i < end; i++)
        if (cost_is_some(code->instructions.items[i].spot.total))
            return true;
    return false;
}

bool disassembly_shows(const struct disassembly *code, size_t instruction)
{
    return disassembly_own_frame(code, instruction) || !code->annotation->has_lines ||
           !binary_has_lines(code->binary) ||
           cost_is_some(code->instructions.items[instruction].spot.total);
}

bool disassembly_init(struct disassembly *code, const struct monitor *monitor, struct error *err)
{
    return read_instructions(code, monitor, err) && symbolize_instructions(code, err);
}

void disassembly_fini(struct disassembly *code)
{
    vector_fini(&code->instructions);
    buffer_fini(&code->texts);
    profile_free(code->names);
}
