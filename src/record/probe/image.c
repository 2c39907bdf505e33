/*
 * Reading a peripheral can change it, so only memory that is known to be RAM is ever read as a
 * stack. A server's memory map is of no help: OpenOCD calls everything RAM that is not flash.
 */
#include "record/probe/image.h"

#include <errno.h>
#include <gelf.h>

#include "base/cursor.h"
#include "base/numbers.h"
#include "binary/regular_file.h"

/* How far above the data a stack or a heap may end, and still be taken to share its bank. */
#define LARGEST_BANK_BYTES (16 * MIB)
/* What is taken to be RAM below a stack's top that has a bank of its own. */
#define LONE_STACK_BYTES (64 * KIB)

/* What the Cortex-M memory map sets aside for peripherals, devices and the system. */
static const struct address_span ARM_DEVICES[] = {{0x40000000, 0x60000000},
                                                  {0xa0000000, UINT64_C(0x100000000)}};

static bool touches_devices(const struct image *image, struct address_span span)
{
    for (size_t i = 0; image->arch == ARCH_ARM && i < COUNT_OF(ARM_DEVICES); i++)
        if (span.start < ARM_DEVICES[i].end && span.end > ARM_DEVICES[i].start)
            return true;
    return false;
}

static bool add_ram(struct image *image, uint64_t start, uint64_t end)
{
    struct address_span span = {start, end};
    return touches_devices(image, span) || vector_push(&image->ram, span);
}

static bool add_code(struct image *image, Elf_Scn *section, const GElf_Shdr *header)
{
    const Elf_Data *data = elf_rawdata(section, NULL);
    if (!data || !data->d_buf)
        return true;
    struct image_code code = {{header->sh_addr, header->sh_addr + data->d_size}, data->d_buf};
    return touches_devices(image, code.span) || vector_push(&image->code, code);
}

static bool names_stack_or_heap(const char *name)
{
    return name && !strcasestr(name, "size") &&
           (strcasestr(name, "stack") || strcasestr(name, "heap") || !strcmp(name, "_sp"));
}

static bool read_section(struct image *image, Elf_Scn *section, size_t names)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
        return true;
    /* Linkers mark as writable some tables that stay in flash. */
    bool is_data = header.sh_type == SHT_NOBITS || header.sh_type == SHT_PROGBITS;
    if ((is_data && (header.sh_flags & SHF_WRITE)) ||
        names_stack_or_heap(elf_strptr(image->elf, names, header.sh_name)))
        return add_ram(image, header.sh_addr, header.sh_addr + header.sh_size);
    return !(header.sh_flags & SHF_EXECINSTR) || add_code(image, section, &header);
}

/* The RAM that starts nearest below `top`, if that is near enough; it then reaches `top`. */
static bool extend_ram_to(struct image *image, uint64_t top)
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

static bool add_stack_top(struct image *image, uint64_t top)
{
    return !top || extend_ram_to(image, top) ||
           add_ram(image, (top - 1) & ~(LONE_STACK_BYTES - 1), top);
}

static bool names_stack_top(const char *name)
{
    return strcasestr(name, "estack") || (strcasestr(name, "stack") && strcasestr(name, "top"));
}

/* Linker scripts agree on no name: _estack, __StackTop, __stack_top, __HeapLimit, _heap_end... */
static bool read_linker_symbols(struct image *image, Elf_Scn *section)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
        return true;
    Elf_Data *symbols = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(image->elf, header.sh_link, symbol.st_name);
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
static bool read_vector_table(struct image *image, Elf_Scn *section, uint64_t entry)
{
    GElf_Shdr header;
    if (image->arch != ARCH_ARM || !gelf_getshdr(section, &header) ||
        !(header.sh_flags & SHF_ALLOC))
        return true;
    const Elf_Data *data = elf_rawdata(section, NULL);
    struct cursor in = cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);
    uint32_t stack_top = cursor_u32(&in), reset = cursor_u32(&in);
    if (reset != (entry | 1) || stack_top % 4)
        return true;
    image->is_cortex_m = true;
    return add_stack_top(image, stack_top);
}

static bool read_layout(struct image *image, uint64_t entry)
{
    size_t names = 0;
    elf_getshdrstrndx(image->elf, &names);
    bool ok = true;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        ok = ok && read_section(image, section, names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        ok = ok && read_linker_symbols(image, section) && read_vector_table(image, section, entry);
    return ok;
}

static enum arch arch_of(const GElf_Ehdr *header)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS32 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return ARCH_UNKNOWN;
    return header->e_machine == EM_ARM     ? ARCH_ARM
           : header->e_machine == EM_RISCV ? ARCH_RISCV32
                                           : ARCH_UNKNOWN;
}

struct image *image_open(const char *path, struct error *err)
{
    AUTO(image) *image = calloc(1, sizeof *image);
    if (!image)
        return as_null(fail_memory(err));
    image->path = path;
    image->fd = regular_file_open(-1, path);
    if (image->fd < 0 && errno == EINVAL)
        return as_null(fail(err, "%s is no regular file; name the linker's output", path));
    if (image->fd < 0)
        return as_null(fail_errno(err, "cannot open %s", path));
    elf_version(EV_CURRENT);
    image->elf = elf_begin(image->fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    if (!gelf_getehdr(image->elf, &header))
        return as_null(
            fail(err, "%s: not an ELF file; name the linker's output, not a .bin or .hex", path));
    image->arch = arch_of(&header);
    if (image->arch == ARCH_UNKNOWN)
        return as_null(fail(err,
                            "%s: not firmware that --gdb can sample; it takes little-endian "
                            "Cortex-M and RV32",
                            path));
    return read_layout(image, header.e_entry) ? TAKE(image) : as_null(fail_memory(err));
}

void image_free(struct image *image)
{
    if (!image)
        return;
    vector_fini(&image->code);
    vector_fini(&image->ram);
    elf_end(image->elf);
    fd_close(&image->fd);
    free(image);
}

uint64_t image_ram_end(const struct image *image, uint64_t address)
{
    uint64_t end = address;
    for (size_t i = 0; i < image->ram.count; i++)
        if (image->ram.items[i].start <= address)
            end = MAX(end, image->ram.items[i].end);
    return end;
}
