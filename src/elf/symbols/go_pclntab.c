#include "elf/symbols/go_pclntab.h"

#include "base/bsearch.h"

#define MAGIC_OF_GO_1_18 0xfffffff0
#define MAGIC_OF_GO_1_20 0xfffffff1
#define NO_OFFSET UINT32_MAX

/* The words of the runtime's `moduledata`. A slice is three: an address, a length, a capacity. */
enum {
    MODULE_HEADER = 0,
    MODULE_NAMES = 1,
    MODULE_UNITS = 4,
    MODULE_FILES = 7,
    MODULE_PC_VALUES = 10,
    MODULE_RECORDS = 13,
    MODULE_INDEX = 16,
    MODULE_TEXT = 22,
    MODULE_FUNCDATA_OF_1_18 = 38,
    MODULE_FUNCDATA = 40,
    MODULE_WORDS,
};

enum { LARGEST_HEADER_BYTES = 128, INDEX_ENTRY_BYTES = 8 };
enum { PCDATA_INLINED_CALL = 2, FUNCDATA_INLINE_TREE = 3 };

static struct cursor rest_from(struct cursor in, uint64_t offset)
{
    cursor_seek(&in, offset);
    return cursor_slice(&in, cursor_left(&in));
}

static uint32_t u32_at(struct cursor in, uint64_t index)
{
    cursor_seek(&in, index * sizeof(uint32_t));
    uint32_t value = cursor_u32(&in);
    return in.failed ? NO_OFFSET : value;
}

/* "" unless a string starts there. */
static const char *string_at(struct cursor in, uint64_t offset)
{
    cursor_seek(&in, offset ? offset - 1 : 0);
    return offset && cursor_u8(&in) ? "" : cursor_string(&in);
}

static struct cursor read_at(const struct elf_file *file, uint64_t address, void *to, size_t size)
{
    uint64_t offset = 0, held = elf_file_locate(file, address, &offset);
    return elf_file_cursor(file, to, elf_file_read(file, offset, to, MIN(size, held)));
}

/* In position-independent code, lld leaves the addresses in data to their relocations. */
static void relocate(const struct elf_file *file, const GElf_Shdr *section, struct buffer *data)
{
    SCOPED(buffer) bytes = {0};
    uint64_t offset = 0;
    if (file->facts.pointer_size != sizeof(uint64_t) || file->facts.big_endian ||
        !elf_file_locate(file, elf_file_dynamic(file, DT_RELA), &offset))
        return;
    struct cursor in = elf_file_load(file, offset, elf_file_dynamic(file, DT_RELASZ), &bytes);
    while (cursor_left(&in) >= sizeof(Elf64_Rela)) {
        uint64_t place = cursor_u64(&in) - section->sh_addr, symbol = ELF64_R_SYM(cursor_u64(&in));
        const uint8_t *addend = cursor_bytes(&in, sizeof(uint64_t));
        if (!symbol && place < data->size && data->size - place >= sizeof(uint64_t))
            memcpy(data->bytes + place, addend, sizeof(uint64_t));
    }
}

static struct cursor part_of(struct cursor all, const uint64_t *module, unsigned slice,
                             unsigned element_bytes)
{
    cursor_seek(&all, module[slice] - module[MODULE_HEADER]);
    return cursor_slice(&all, module[slice + 1] * element_bytes);
}

static bool read_table(struct go_table *table, const uint64_t *module)
{
    const struct elf_file *file = table->file;
    uint8_t bytes[8];
    struct cursor header = read_at(file, module[MODULE_HEADER], bytes, sizeof bytes);
    uint32_t magic = cursor_u32(&header);
    if ((magic != MAGIC_OF_GO_1_18 && magic != MAGIC_OF_GO_1_20) || cursor_u16(&header))
        return false;
    table->instruction_bytes = cursor_u8(&header);
    table->is_since_1_20 = magic == MAGIC_OF_GO_1_20;
    table->text_addr = module[MODULE_TEXT];
    table->funcdata_addr = module[table->is_since_1_20 ? MODULE_FUNCDATA : MODULE_FUNCDATA_OF_1_18];

    uint64_t offset = 0;
    uint64_t size = module[MODULE_RECORDS] + module[MODULE_RECORDS + 1] - module[MODULE_HEADER];
    if (size > elf_file_locate(file, module[MODULE_HEADER], &offset))
        return false;
    struct cursor all = elf_file_load(file, offset, size, &table->bytes);
    table->names = part_of(all, module, MODULE_NAMES, 1);
    /* The unit in which this slice states its length varies. */
    table->units = rest_from(all, module[MODULE_UNITS] - module[MODULE_HEADER]);
    table->files = part_of(all, module, MODULE_FILES, 1);
    table->pc_values = part_of(all, module, MODULE_PC_VALUES, 1);
    table->records = part_of(all, module, MODULE_RECORDS, 1);
    table->index = part_of(all, module, MODULE_INDEX, INDEX_ENTRY_BYTES);
    return cursor_left(&table->index) > INDEX_ENTRY_BYTES;
}

/* The table may have no section of its own, and does not say where Go's code starts among C's. The
 * `moduledata` leads to both. It begins with the addresses of the header and of what follows it. */
bool go_table_init(struct go_table *table, const struct elf_file *file)
{
    *table = (struct go_table){file};
    const GElf_Shdr *section = elf_file_section(file, ".go.module");
    section = section ? section : elf_file_section(file, ".noptrdata");
    GElf_Shdr last_segment = {0};
    const struct binary_facts *facts = &file->facts;
    if (!file->header.e_shnum && facts->segment_count) {
        const struct segment *data = &facts->segments[facts->segment_count - 1];
        last_segment = (GElf_Shdr){
            .sh_addr = data->address, .sh_offset = data->file_offset, .sh_size = data->file_size};
        section = &last_segment;
    }
    if (!section)
        return false;
    SCOPED(buffer) data = {0};
    struct cursor in = elf_file_load(file, section->sh_offset, section->sh_size, &data);
    relocate(file, section, &data);
    unsigned word_size = file->facts.pointer_size;
    while (cursor_left(&in) >= MODULE_WORDS * word_size) {
        uint64_t module[MODULE_WORDS] = {cursor_uint(&in, word_size)};
        struct cursor rest = in;
        module[MODULE_NAMES] = cursor_uint(&rest, word_size);
        if (module[MODULE_NAMES] - module[MODULE_HEADER] - 1 >= LARGEST_HEADER_BYTES)
            continue;
        for (size_t i = MODULE_NAMES + 1; i < MODULE_WORDS; i++)
            module[i] = cursor_uint(&rest, word_size);
        if (module[MODULE_INDEX] == module[MODULE_RECORDS] && module[MODULE_INDEX] &&
            read_table(table, module))
            return true;
    }
    return false;
}

void go_table_fini(struct go_table *table)
{
    buffer_fini(&table->bytes);
}

/* The index has a code offset and a record's offset for each, and then the end of the last. */
static size_t function_count(const struct go_table *table)
{
    return MAX(cursor_left(&table->index) / INDEX_ENTRY_BYTES, 1) - 1;
}

static uint64_t function_start(const struct go_table *table, size_t number)
{
    return table->text_addr + u32_at(table->index, 2 * number);
}

static bool read_function(const struct go_table *table, size_t number, struct go_function *function)
{
    struct cursor in = rest_from(table->records, u32_at(table->index, 2 * number + 1));
    *function = (struct go_function){table->text_addr + cursor_u32(&in)};
    function->end = function_start(table, number + 1);
    function->name = string_at(table->names, cursor_u32(&in));
    cursor_skip(&in, 2 * sizeof(uint32_t)); /* the size of its arguments, and its deferreturn */
    for (enum go_value which = GO_FRAME_SIZE; which <= GO_LINE; which++)
        function->values[which] = cursor_u32(&in);
    uint64_t pcdata_count = cursor_u32(&in);
    function->unit = cursor_u32(&in);
    function->line = table->is_since_1_20 ? cursor_u32(&in) : 0;
    cursor_skip(&in, 1); /* an id, which changes with each release */
    function->flags = cursor_u8(&in);
    cursor_skip(&in, 1);
    if (cursor_u8(&in) > FUNCDATA_INLINE_TREE && pcdata_count > PCDATA_INLINED_CALL) {
        struct cursor offsets = rest_from(in, cursor_offset(&in));
        function->values[GO_INLINED_CALL] = u32_at(offsets, PCDATA_INLINED_CALL);
        function->inline_tree = u32_at(offsets, pcdata_count + FUNCDATA_INLINE_TREE);
    }
    return !in.failed && *function->name && function->start == function_start(table, number) &&
           function->start < function->end;
}

bool go_function_at(const struct go_table *table, uint64_t elf_addr, struct go_function *function)
{
    size_t below = COUNT_LEADING(i, function_count(table), function_start(table, i) <= elf_addr);
    return below && read_function(table, below - 1, function) && elf_addr < function->end;
}

/* Each run is the change of the value, which starts at -1, in zig-zag form; and then its length. */
bool go_run_at(const struct go_table *table, const struct go_function *function,
               enum go_value which, uint64_t elf_addr, struct go_run *run)
{
    struct cursor in = rest_from(table->pc_values, function->values[which]);
    *run = (struct go_run){.end = function->start, .value = -1};
    while (function->values[which] && !in.failed && run->end <= elf_addr) {
        uint32_t change = (uint32_t)cursor_uleb(&in);
        if (!change && run->end > function->start)
            return false;
        run->value = (int32_t)((uint32_t)run->value + (change >> 1 ^ -(change & 1)));
        run->start = run->end;
        run->end += (uint32_t)cursor_uleb(&in) * (uint64_t)table->instruction_bytes;
    }
    return !in.failed && run->end > elf_addr && run->value != -1;
}

const char *go_file_at(const struct go_table *table, const struct go_function *function,
                       uint64_t elf_addr)
{
    struct go_run file;
    if (!go_run_at(table, function, GO_FILE, elf_addr, &file))
        return "";
    return string_at(table->files,
                     u32_at(table->units, (uint64_t)function->unit + (uint32_t)file.value));
}

bool go_inlined_call_at(const struct go_table *table, const struct go_function *function,
                        uint64_t elf_addr, struct go_inlined_call *call)
{
    struct go_run index;
    if (function->inline_tree == NO_OFFSET ||
        !go_run_at(table, function, GO_INLINED_CALL, elf_addr, &index))
        return false;
    uint8_t bytes[20];
    size_t size = table->is_since_1_20 ? 16 : 20, name_word = table->is_since_1_20 ? 1 : 3;
    uint64_t address = table->funcdata_addr + function->inline_tree + (uint32_t)index.value * size;
    struct cursor entry = read_at(table->file, address, bytes, size);
    *call = (struct go_inlined_call){string_at(table->names, u32_at(entry, name_word)),
                                     table->is_since_1_20 ? u32_at(entry, name_word + 2) : 0,
                                     function->start + u32_at(entry, name_word + 1)};
    /* A caller has a lower index, so a chain of calls ends. */
    struct go_run outer;
    return *call->name && call->call_addr < function->end &&
           (!go_run_at(table, function, GO_INLINED_CALL, call->call_addr, &outer) ||
            (uint32_t)outer.value < (uint32_t)index.value);
}

void go_add_symbols(struct symbols *symbols, const struct elf_file *file)
{
    SCOPED(go_table) table;
    size_t names_start = symbols->text.size;
    if (!go_table_init(&table, file) || cursor_left(&table.names) >= UINT32_MAX - names_start)
        return;
    buffer_put(&symbols->text, table.names.next, cursor_left(&table.names));
    for (size_t i = 0; i < function_count(&table) && !symbols->text.failed; i++) {
        struct go_function function;
        if (!read_function(&table, i, &function))
            continue;
        size_t name = names_start + (size_t)((const uint8_t *)function.name - table.names.next);
        struct symbol row = {function.start, function.end - function.start, (uint32_t)name};
        symbols->text.failed |= !vector_push(&symbols->rows, row);
    }
}
