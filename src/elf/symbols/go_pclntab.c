#include "elf/symbols/go_pclntab.h"

#define MAGIC_OF_GO_1_18 0xfffffff0
#define MAGIC_OF_GO_1_20 0xfffffff1

struct go_table {
    uint64_t count, text_addr;
    struct cursor names;
    struct cursor functions; /* pairs of a code offset and a record's offset; then the records */
};

static struct cursor rest_from(struct cursor in, uint64_t offset)
{
    cursor_seek(&in, offset);
    return cursor_slice(&in, cursor_left(&in));
}

static bool read_header(struct cursor in, struct go_table *table)
{
    uint32_t magic = cursor_u32(&in);
    cursor_skip(&in, 3); /* padding, and the size of the smallest instruction */
    unsigned word_size = cursor_u8(&in);
    enum { COUNT, TEXT_ADDR = 2, NAMES, AFTER_NAMES, FUNCTIONS = 7, WORDS };
    uint64_t words[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        words[i] = cursor_uint(&in, word_size);
    struct cursor names = rest_from(in, words[NAMES]);
    *table = (struct go_table){words[COUNT], words[TEXT_ADDR],
                               cursor_slice(&names, words[AFTER_NAMES] - words[NAMES]),
                               rest_from(in, words[FUNCTIONS])};
    /* Where the address is left to a relocation, C code may come before Go's in .text. */
    return !in.failed && table->text_addr &&
           (magic == MAGIC_OF_GO_1_18 || magic == MAGIC_OF_GO_1_20);
}

/* False if the table is damaged. Its names lie in the text from `names_start` on. */
static bool add_functions(struct symbols *symbols, const struct go_table *table, size_t names_start)
{
    struct cursor index = table->functions;
    uint32_t start = cursor_u32(&index);
    for (uint64_t i = 0; i < table->count && !symbols->text.failed; i++) {
        struct cursor record = rest_from(table->functions, cursor_u32(&index));
        uint32_t end = cursor_u32(&index);
        uint32_t own_start = cursor_u32(&record), name = cursor_u32(&record);
        if (index.failed || record.failed || own_start != start || end < start ||
            name >= cursor_left(&table->names))
            return false;
        struct symbol row = {table->text_addr + start, end - start, (uint32_t)names_start + name};
        symbols->text.failed |= row.size && !vector_push(&symbols->rows, row);
        start = end;
    }
    return true;
}

void go_add_symbols(struct symbols *symbols, const struct elf_file *file)
{
    const GElf_Shdr *section = elf_file_section(file, ".gopclntab");
    section = section ? section : elf_file_section(file, ".data.rel.ro.gopclntab");
    SCOPED(buffer) bytes = {0};
    struct go_table table;
    if (!section || section->sh_size >= UINT32_MAX - symbols->text.size ||
        !read_header(elf_file_load(file, section->sh_offset, section->sh_size, &bytes), &table))
        return;
    size_t rows_before = symbols->rows.count, names_start = symbols->text.size;
    buffer_put(&symbols->text, table.names.next, cursor_left(&table.names));
    buffer_put_byte(&symbols->text, '\0');
    if (!add_functions(symbols, &table, names_start))
        symbols->rows.count = rows_before;
}
