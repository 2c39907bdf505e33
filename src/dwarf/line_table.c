#include "dwarf/line_table.h"

#include <dwarf.h>
#include <limits.h>

#include "base/text.h"

struct header_reader {
    struct dwarf_file *file;
    struct cursor in;
    unsigned offset_size;
};

void line_table_fini(struct line_table *table)
{
    vector_fini(&table->folders);
    vector_fini(&table->files);
}

static bool read_early_names(struct line_table *table, struct cursor *in)
{
    bool ok = vector_push(&table->folders, table->build_folder) && vector_resize(&table->files, 1);
    for (const char *folder; ok && *(folder = cursor_string(in));)
        ok = vector_push(&table->folders, folder);
    for (const char *name; ok && *(name = cursor_string(in));) {
        ok = vector_push(&table->files, (struct line_file){name, cursor_uleb(in), 0});
        cursor_uleb(in); /* time */
        cursor_uleb(in); /* size */
    }
    return ok;
}

static const char *string_in(struct header_reader *reader, enum dwarf_section section)
{
    return section_string(&reader->file->sections[section],
                          cursor_uint(&reader->in, reader->offset_size));
}

/* The value as a number, or else as `*text`. */
static uint64_t read_form(struct header_reader *reader, uint64_t form, const char **text)
{
    struct cursor *in = &reader->in;
    switch (form) {
    case DW_FORM_string:
        *text = cursor_string(in);
        return 0;
    case DW_FORM_line_strp:
    case DW_FORM_strp:
        *text = string_in(reader, form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR);
        return 0;
    case DW_FORM_udata:
        return cursor_uleb(in);
    case DW_FORM_data1:
        return cursor_u8(in);
    case DW_FORM_data2:
        return cursor_u16(in);
    case DW_FORM_data4:
        return cursor_u32(in);
    case DW_FORM_data8:
        return cursor_u64(in);
    case DW_FORM_data16:
    case DW_FORM_block:
        cursor_skip(in, form == DW_FORM_block ? cursor_uleb(in) : 16);
        return 0;
    default:
        cursor_fail(in);
        return 0;
    }
}

static struct line_file read_entry(struct header_reader *reader, struct cursor formats,
                                   unsigned format_count)
{
    struct line_file entry = {0};
    for (unsigned i = 0; i < format_count; i++) {
        uint64_t content = cursor_uleb(&formats);
        const char *text = NULL;
        uint64_t number = read_form(reader, cursor_uleb(&formats), &text);
        entry.name = content == DW_LNCT_path ? text : entry.name;
        entry.folder = content == DW_LNCT_directory_index ? number : entry.folder;
    }
    return entry;
}

/* From DWARF 5 on, a list first says what its entries hold. */
static bool read_described_list(struct line_table *table, struct header_reader *reader,
                                bool of_folders)
{
    struct cursor *in = &reader->in;
    unsigned format_count = cursor_u8(in);
    struct cursor formats = *in;
    for (unsigned i = 0; i < 2 * format_count; i++)
        cursor_uleb(in);
    uint64_t count = cursor_uleb(in);
    if (count > cursor_left(in))
        cursor_fail(in);
    bool ok = true;
    for (; ok && count && !in->failed; count--) {
        struct line_file entry = read_entry(reader, formats, format_count);
        ok = of_folders ? vector_push(&table->folders, entry.name ? entry.name : "")
                        : vector_push(&table->files, entry);
    }
    return ok;
}

static bool read_header(struct line_table *table, struct header_reader *reader, unsigned version)
{
    struct cursor *in = &reader->in;
    table->instruction_bytes = cursor_u8(in);
    cursor_skip(in, version >= 4 ? 2 : 1); /* operations an instruction; whether statements */
    table->line_base = (int8_t)cursor_u8(in);
    table->line_range = cursor_u8(in);
    table->opcode_base = cursor_u8(in);
    table->operand_counts = cursor_slice(in, table->opcode_base - UINT64_C(1));
    bool ok = version < 5 ? read_early_names(table, in)
                          : read_described_list(table, reader, true) &&
                                read_described_list(table, reader, false);
    return ok ? !in->failed && table->line_range
              : elf_file_note_errno(reader->file->elf_file, ENOMEM);
}

bool line_table_init(struct line_table *table, struct dwarf_file *file, uint64_t offset,
                     const char *build_folder)
{
    *table = (struct line_table){.build_folder = build_folder ? build_folder : ""};
    struct header_reader reader = {.file = file};
    struct section *section = &file->sections[DEBUG_LINE];
    struct cursor in = section_range(section, offset, 12);
    uint64_t length = dwarf_initial_length(&in, &reader.offset_size);
    in = section_range(section, offset + cursor_offset(&in), length);
    unsigned version = cursor_u16(&in);
    cursor_skip(&in, version >= 5 ? 2 : 0); /* the sizes of addresses and of segment selectors */
    reader.in = cursor_slice(&in, cursor_uint(&in, reader.offset_size));
    if (version < 2 || version > 5 || !read_header(table, &reader, version))
        return false;
    table->program = in;
    return true;
}

/* Appends a path's parts, less those that are empty, "." or undone by "..". */
static void put_plain(struct buffer *to, const char *path)
{
    size_t fixed = *path == '/';
    buffer_put(to, "/", fixed);
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        bool goes_up = length == 2 && text_starts_with(path, "..");
        if (goes_up && to->size > fixed) {
            const uint8_t *slash = memrchr(to->bytes + fixed, '/', to->size - fixed);
            to->size = slash ? (size_t)(slash - to->bytes) : fixed;
        } else if (length > 1 || (length && *path != '.')) {
            buffer_put(to, "/", to->size && to->bytes[to->size - 1] != '/');
            buffer_put(to, path, length);
            fixed = goes_up ? to->size : fixed;
        }
    }
}

static void put_joined(struct buffer *to, const struct line_table *table,
                       const struct line_file *file)
{
    bool has_folder = file->folder < table->folders.count;
    const char *parts[] = {file->folder ? table->build_folder : "",
                           has_folder ? table->folders.items[file->folder] : "", file->name};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        to->size = *parts[i] == '/' ? 0 : to->size;
        buffer_put(to, "/", to->size > 0);
        buffer_put(to, parts[i], strnlen(parts[i], PATH_MAX));
    }
}

/* Units spell one header in many ways, and a function is known by its file. */
static bool intern_path(const struct line_table *table, struct line_file *file,
                        struct string_pool *strings)
{
    SCOPED(buffer) joined = {0};
    SCOPED(buffer) plain = {0};
    put_joined(&joined, table, file);
    put_plain(&plain, buffer_text(&joined));
    const char *path = buffer_text(&plain);
    char resolved[PATH_MAX];
    bool passes_link = *path == '/' && strstr(buffer_text(&joined), "/../") &&
                       access(path, F_OK) != 0 && realpath(buffer_text(&joined), resolved);
    path = passes_link ? resolved : path;
    return !joined.failed && !plain.failed &&
           string_pool_intern(strings, path, strlen(path), &file->path);
}

bool line_table_path(struct line_table *table, uint64_t file, struct string_pool *strings,
                     string_id *path)
{
    *path = 0;
    if (file >= table->files.count || !table->files.items[file].name)
        return true;
    struct line_file *entry = &table->files.items[file];
    bool ok = entry->path || intern_path(table, entry, strings);
    *path = entry->path;
    return ok;
}

struct line_rows line_table_rows(const struct line_table *table)
{
    return (struct line_rows){table, table->program, {.ends_sequence = true}};
}

static void run_extended(struct line_rows *rows)
{
    struct cursor operation = cursor_slice(&rows->in, cursor_uleb(&rows->in));
    uint8_t opcode = cursor_u8(&operation);
    rows->row.ends_sequence = opcode == DW_LNE_end_sequence;
    if (opcode == DW_LNE_set_address)
        rows->row.address = cursor_uint(&operation, (unsigned)cursor_left(&operation));
    if (opcode == DW_LNE_set_discriminator)
        rows->row.discriminator = (uint32_t)cursor_uleb(&operation);
}

static void pass_operands(struct line_rows *rows, uint8_t opcode)
{
    struct cursor counts = rows->table->operand_counts;
    cursor_skip(&counts, opcode - 1U);
    for (unsigned count = cursor_u8(&counts); count; count--)
        cursor_uleb(&rows->in);
}

/* True if it gives a row. */
static bool run_standard(struct line_rows *rows, uint8_t opcode)
{
    const struct line_table *table = rows->table;
    struct line_row *row = &rows->row;
    switch (opcode) {
    case 0:
        run_extended(rows);
        return row->ends_sequence;
    case DW_LNS_copy:
        return true;
    case DW_LNS_advance_pc:
        row->address += cursor_uleb(&rows->in) * table->instruction_bytes;
        return false;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_sleb(&rows->in);
        return false;
    case DW_LNS_set_file:
        row->file = cursor_uleb(&rows->in);
        return false;
    case DW_LNS_const_add_pc:
        row->address += (uint64_t)(UINT8_MAX - table->opcode_base) / table->line_range *
                        table->instruction_bytes;
        return false;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_u16(&rows->in);
        return false;
    default:
        pass_operands(rows, opcode);
        return false;
    }
}

bool line_rows_next(struct line_rows *rows)
{
    const struct line_table *table = rows->table;
    if (rows->row.ends_sequence)
        rows->row = (struct line_row){.file = 1, .line = 1};
    rows->row.discriminator = 0;
    while (cursor_left(&rows->in)) {
        uint8_t opcode = cursor_u8(&rows->in);
        if (opcode >= table->opcode_base) {
            unsigned special = opcode - table->opcode_base;
            rows->row.address += (uint64_t)(special / table->line_range) * table->instruction_bytes;
            rows->row.line += (uint32_t)(table->line_base + (int)(special % table->line_range));
            return true;
        }
        if (run_standard(rows, opcode))
            return true;
    }
    return false;
}
