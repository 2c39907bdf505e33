#include "unwind/cfi/fde.h"

#include <dwarf.h>

#include "base/bsearch.h"
#include "base/numbers.h"

enum { ENCODING_FORMAT = 0x0f, SEARCH_ENTRY_BYTES = 8 };

/* A CIE or an FDE, as far as they are alike. */
struct record {
    struct cursor body;
    bool is_common;
    uint64_t common_offset;
    size_t next_offset;
};

void cfi_section_fini(struct cfi_section *section)
{
    vector_fini(&section->index);
}

static uint64_t read_number(struct cursor *in, uint8_t encoding, unsigned word_size)
{
    switch (encoding & ENCODING_FORMAT) {
    case DW_EH_PE_absptr:
        return cursor_uint(in, word_size);
    case DW_EH_PE_uleb128:
        return cursor_uleb(in);
    case DW_EH_PE_sleb128:
        return cursor_sleb(in);
    case DW_EH_PE_udata2:
        return cursor_u16(in);
    case DW_EH_PE_sdata2:
        return (int16_t)cursor_u16(in);
    case DW_EH_PE_udata4:
        return cursor_u32(in);
    case DW_EH_PE_sdata4:
        return (int32_t)cursor_u32(in);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(in);
    default:
        cursor_fail(in);
        return 0;
    }
}

static uint64_t as_address(const struct machine *machine, uint64_t value)
{
    return machine_word(machine, value) & ~machine->mode_bits;
}

uint64_t cfi_read_address(const struct cfi_section *section, struct cursor *in, uint8_t encoding)
{
    uint64_t here = section->data.elf_addr + cursor_offset(in);
    uint64_t value = read_number(in, encoding, section->machine->word_size);
    if ((encoding & ~ENCODING_FORMAT) == DW_EH_PE_pcrel)
        value += here;
    else if (encoding & ~ENCODING_FORMAT)
        cursor_fail(in);
    return as_address(section->machine, value);
}

/* False at the end of the section, and where it is too damaged to go on. */
static bool read_record(const struct cfi_section *section, uint64_t offset, struct record *record)
{
    struct cursor in = cursor_over(section->data.bytes, section->data.size);
    cursor_seek(&in, offset);
    uint64_t length = cursor_u32(&in);
    bool is_long = length == UINT32_MAX;
    if (is_long)
        length = cursor_u64(&in);
    if (in.failed || length > cursor_left(&in))
        return false;
    in.end = in.next + length;
    size_t id_offset = cursor_offset(&in);
    uint64_t id = cursor_uint(&in, is_long && section->is_debug_frame ? 8 : 4);
    *record = (struct record){in, id == 0, id_offset - id, id_offset + length};
    if (section->is_debug_frame) {
        record->is_common = id == (is_long ? UINT64_MAX : UINT32_MAX);
        record->common_offset = id;
    }
    /* An empty record ends .eh_frame, but is only padding in .debug_frame. */
    return !in.failed || (section->is_debug_frame && length == 0);
}

static bool read_augmentation(const struct cfi_section *section, const char *letters,
                              struct cursor *in, struct cfi_common *common)
{
    if (*letters != 'z')
        return !*letters;
    common->has_augmentation_data = true;
    struct cursor data = cursor_slice(in, cursor_uleb(in));
    for (const char *letter = letters + 1; *letter; letter++) {
        if (*letter == 'R')
            common->address_encoding = cursor_u8(&data);
        else if (*letter == 'P')
            read_number(&data, cursor_u8(&data), section->machine->word_size);
        else if (*letter == 'L')
            cursor_skip(&data, 1);
        else if (*letter == 'S')
            common->is_signal_frame = true;
        else if (*letter != 'B' && *letter != 'G') /* arm64's signing key and tagged stack */
            return false;
    }
    return !data.failed;
}

/* Bounded, so that many functions that share a damaged record do not each read it all. */
static const char *read_letters(struct cursor *in)
{
    enum { MOST_LETTERS = 16 };
    if (!memchr(in->next, 0, MIN(cursor_left(in), MOST_LETTERS)))
        cursor_fail(in);
    return cursor_string(in);
}

static bool read_common(const struct cfi_section *section, uint64_t offset,
                        struct cfi_common *common)
{
    struct record record;
    if (!read_record(section, offset, &record) || !record.is_common)
        return false;
    struct cursor *in = &record.body;
    uint8_t version = cursor_u8(in);
    const char *letters = read_letters(in);
    if (version != 1 && version != 3 && version != 4)
        return false;
    if (version == 4 && (cursor_u8(in) != section->machine->word_size || cursor_u8(in) != 0))
        return false;
    *common = (struct cfi_common){.code_factor = cursor_uleb(in)};
    common->data_factor = cursor_sleb(in);
    uint64_t return_register = version == 1 ? cursor_u8(in) : cursor_uleb(in);
    if (return_register >= UNWIND_GENERAL_COUNT || !read_augmentation(section, letters, in, common))
        return false;
    common->return_register = return_register;
    common->program = *in;
    return !in->failed;
}

static bool read_function(const struct cfi_section *section, struct record record,
                          struct cfi_function *function)
{
    if (record.is_common || !read_common(section, record.common_offset, &function->common))
        return false;
    struct cursor *in = &record.body;
    uint8_t encoding = function->common.address_encoding;
    uint64_t start = cfi_read_address(section, in, encoding);
    uint64_t size = read_number(in, encoding, section->machine->word_size);
    if (function->common.has_augmentation_data)
        cursor_skip(in, cursor_uleb(in));
    function->range = (struct unwind_range){start, start + size};
    function->program = *in;
    return !in->failed && start + size > start;
}

/* Linkers write one encoding. Any other is left to our own index. */
static bool use_search_table(struct cfi_section *section)
{
    struct cursor in = cursor_over(section->header.bytes, section->header.size);
    uint8_t version = cursor_u8(&in), pointer_encoding = cursor_u8(&in);
    uint8_t count_encoding = cursor_u8(&in), table_encoding = cursor_u8(&in);
    read_number(&in, pointer_encoding, section->machine->word_size);
    uint64_t count = read_number(&in, count_encoding, section->machine->word_size);
    if (in.failed || version != 1 || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        count == 0 || count > cursor_left(&in) / SEARCH_ENTRY_BYTES)
        return false;
    section->search_table = cursor_slice(&in, count * SEARCH_ENTRY_BYTES);
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const struct cfi_index_entry *a = left, *b = right;
    int order = COMPARE(a->start_elf_addr, b->start_elf_addr);
    return order ? order : COMPARE(a->offset, b->offset);
}

/* When memory runs out, the functions that are left have no rules. */
static void build_index(struct cfi_section *section)
{
    struct record record;
    struct cfi_function function;
    for (size_t offset = 0; read_record(section, offset, &record); offset = record.next_offset) {
        /* Linkers move the functions that they discard to 0, where firmware has live code. */
        if (!read_function(section, record, &function) || function.range.start == 0)
            continue;
        section->lacks_memory =
            !vector_push(&section->index, (struct cfi_index_entry){function.range.start, offset});
        if (section->lacks_memory)
            break;
    }
    vector_sort(&section->index, compare_entries);
}

static struct cfi_index_entry entry_at(const struct cfi_section *section, size_t position)
{
    if (section->index.count)
        return section->index.items[position];
    struct cursor in = section->search_table;
    cursor_skip(&in, position * SEARCH_ENTRY_BYTES);
    uint64_t start = section->header.elf_addr + (int32_t)cursor_u32(&in);
    uint64_t record = section->header.elf_addr + (int32_t)cursor_u32(&in);
    return (struct cfi_index_entry){as_address(section->machine, start),
                                    as_address(section->machine, record) - section->data.elf_addr};
}

static size_t count_functions(struct cfi_section *section)
{
    if (!section->indexed && !use_search_table(section))
        build_index(section);
    section->indexed = true;
    return section->index.count + cursor_left(&section->search_table) / SEARCH_ENTRY_BYTES;
}

static size_t count_started(struct cfi_section *section, uint64_t elf_addr)
{
    return COUNT_LEADING(i, count_functions(section),
                         entry_at(section, i).start_elf_addr <= elf_addr);
}

uint64_t cfi_start_after(struct cfi_section *section, uint64_t elf_addr)
{
    size_t next = count_started(section, elf_addr);
    return next < count_functions(section) ? entry_at(section, next).start_elf_addr : UINT64_MAX;
}

bool cfi_function_before(struct cfi_section *section, uint64_t elf_addr,
                         struct cfi_function *function)
{
    size_t started = count_started(section, elf_addr);
    struct record record;
    return started && read_record(section, entry_at(section, started - 1).offset, &record) &&
           read_function(section, record, function) && function->range.start <= elf_addr;
}
