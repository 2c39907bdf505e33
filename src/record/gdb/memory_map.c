/*
 * Reading a peripheral can change it, so only memory that is known to be RAM is ever read as a
 * stack. A server's memory map is of no help: OpenOCD calls everything RAM that is not flash.
 */
#include "record/gdb/memory_map.h"

#include <errno.h>

#include "base/numbers.h"
#include "elf/symbols/symbol_sections.h"
#include "os/regular_file.h"

/* How far above the data a stack or a heap may end, and still be taken to share its bank. */
#define LARGEST_BANK_BYTES (16 * MIB)
/* What is taken to be RAM below a stack's top that has a bank of its own. */
#define LONE_STACK_BYTES (64 * KIB)

/* What the Cortex-M memory map sets aside for peripherals, devices and the system. */
static const struct address_span ARM_DEVICES[] = {{0x40000000, 0x60000000},
                                                  {0xa0000000, UINT64_C(0x100000000)}};

static bool touches_devices(const struct memory_map *image, struct address_span span)
{
    for (size_t i = 0; image->arch == ARCH_ARM && i < COUNT_OF(ARM_DEVICES); i++)
        if (span.start < ARM_DEVICES[i].end && span.end > ARM_DEVICES[i].start)
            return true;
    return false;
}

static bool add_ram(struct memory_map *image, uint64_t start, uint64_t end)
{
    struct address_span span = {start, end};
    return touches_devices(image, span) || vector_push(&image->ram, span);
}

/* Sections may overlap in a damaged file, so together they get no more than its size. */
static bool add_code(struct memory_map *image, const struct elf_file *file, const GElf_Shdr *header)
{
    struct image_code code = {{header->sh_addr, header->sh_addr + header->sh_size},
                              image->code_bytes.size};
    if (header->sh_type == SHT_NOBITS || touches_devices(image, code.span) ||
        header->sh_size > file->size - image->code_bytes.size)
        return true;
    return !elf_file_append(file, header->sh_offset, header->sh_size, &image->code_bytes) ||
           vector_push(&image->code, code);
}

static bool names_stack_or_heap(const char *name)
{
    return !strcasestr(name, "size") &&
           (strcasestr(name, "stack") || strcasestr(name, "heap") || !strcmp(name, "_sp"));
}

static bool read_section(struct memory_map *image, const struct elf_file *file,
                         const struct elf_section *section)
{
    const GElf_Shdr *header = &section->header;
    if (!(header->sh_flags & SHF_ALLOC))
        return true;
    /* Linkers mark as writable some tables that stay in flash. */
    bool is_data = header->sh_type == SHT_NOBITS || header->sh_type == SHT_PROGBITS;
    if ((is_data && (header->sh_flags & SHF_WRITE)) || names_stack_or_heap(section->name))
        return add_ram(image, header->sh_addr, header->sh_addr + header->sh_size);
    return !(header->sh_flags & SHF_EXECINSTR) || add_code(image, file, header);
}

/* The RAM that starts nearest below `top`, if that is near enough; it then reaches `top`. */
static bool extend_ram_to(struct memory_map *image, uint64_t top)
{
    struct address_span *nearest = NULL;
    for (size_t i = 0; i < image->ram.count; i++) {
        struct address_span *span = &image->ram.items[i];
        if (span->start < top && (!nearest || span->start > nearest->start))
            nearest = span;
    }
    if (!nearest || top > nearest->end + LARGEST_BANK_BYTES ||
        touches_devices(image, (struct address_span){nearest->start, top}))
        return false;
    nearest->end = MAX(nearest->end, top);
    return true;
}

static bool add_stack_top(struct memory_map *image, uint64_t top)
{
    return !top || extend_ram_to(image, top) ||
           add_ram(image, (top - 1) & ~(LONE_STACK_BYTES - 1), top);
}

static bool names_stack_top(const char *name)
{
    return strcasestr(name, "estack") || (strcasestr(name, "stack") && strcasestr(name, "top"));
}

/* Linker scripts agree on no name: _estack, __StackTop, __stack_top, __HeapLimit, _heap_end... */
static bool read_linker_symbols(struct memory_map *image, const struct elf_file *file)
{
    SCOPED(elf_table_reader) reader = {file, elf_full_table(file)};
    SCOPED(buffer) names = {0};
    elf_file_append(file, reader.table.names_offset, reader.table.names_size, &names);
    const char *text = buffer_text(&names);
    for (GElf_Sym symbol; elf_table_next(&reader, &symbol);) {
        const char *name = symbol.st_name < names.size ? text + symbol.st_name : "";
        if (GELF_ST_TYPE(symbol.st_info) != STT_NOTYPE || !names_stack_or_heap(name))
            continue;
        if (!names_stack_top(name))
            extend_ram_to(image, symbol.st_value);
        else if (!add_stack_top(image, symbol.st_value))
            return false;
    }
    return true;
}

/* A Cortex-M vector table starts a section: the first stack pointer, then the entry point. */
static bool read_vector_table(struct memory_map *image, const struct elf_file *file,
                              const GElf_Shdr *header)
{
    uint8_t words[8];
    if (image->arch != ARCH_ARM || !(header->sh_flags & SHF_ALLOC) || header->sh_type == SHT_NOBITS)
        return true;
    size_t size = elf_file_read(file, header->sh_offset, words, MIN(header->sh_size, sizeof words));
    struct cursor in = cursor_over(words, size);
    uint32_t stack_top = cursor_u32(&in), reset = cursor_u32(&in);
    if (reset != (file->facts.entry | 1) || stack_top % 4)
        return true;
    image->is_cortex_m = true;
    return add_stack_top(image, stack_top);
}

static bool read_layout(struct memory_map *image, const struct elf_file *file)
{
    bool ok = true;
    for (size_t i = 0; ok && i < file->sections.count; i++)
        ok = read_section(image, file, &file->sections.items[i]);
    for (size_t i = 0; ok && i < file->sections.count; i++)
        ok = read_vector_table(image, file, &file->sections.items[i].header);
    return ok && read_linker_symbols(image, file) && !file->resource_errno;
}

static bool can_be_sampled(const struct binary_facts *facts)
{
    return (facts->arch == ARCH_ARM || facts->arch == ARCH_RISCV32) && facts->pointer_size == 4 &&
           !facts->big_endian;
}

/* As elf_file_open(), with the hints that suit firmware. */
static struct elf_file *open_file(const char *path, struct error *err)
{
    int fd = regular_file_open(-1, path);
    if (fd < 0 && errno == EINVAL)
        return as_null(fail(err, "%s is no regular file; name the linker's output", path));
    if (fd < 0)
        return as_null(fail_errno(err, "cannot open %s", path));
    struct error why = {0};
    struct elf_file *file = elf_file_from_fd(fd, path, &why);
    if (file || why.kind == ERROR_MEMORY || why.system_code)
        return file ? file : as_null(fail_as(err, &why));
    return as_null(
        fail(err, "%s: not an ELF file; name the linker's output, not a .bin or .hex", path));
}

struct memory_map *memory_map_open(const char *path, struct error *err)
{
    AUTO(elf_file) *file = open_file(path, err);
    if (!file)
        return NULL;
    if (!can_be_sampled(&file->facts))
        return as_null(fail(err,
                            "%s: not firmware that --gdb can sample; it takes little-endian "
                            "Cortex-M and RV32",
                            path));
    AUTO(memory_map) *image = malloc(sizeof *image);
    if (image)
        *image = (struct memory_map){path, file->facts.arch};
    return image && read_layout(image, file) ? TAKE(image) : as_null(fail_memory(err));
}

void memory_map_free(struct memory_map *image)
{
    if (!image)
        return;
    buffer_fini(&image->code_bytes);
    vector_fini(&image->code);
    vector_fini(&image->ram);
    free(image);
}

uint64_t memory_map_ram_end(const struct memory_map *image, uint64_t address)
{
    uint64_t end = address;
    for (size_t i = 0; i < image->ram.count; i++)
        if (image->ram.items[i].start <= address)
            end = MAX(end, image->ram.items[i].end);
    return end;
}
