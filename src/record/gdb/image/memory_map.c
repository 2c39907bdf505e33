/*
 * Reading a peripheral can change it, so only memory that is known to be RAM is ever read as a
 * stack. A server's memory map is of no help: OpenOCD calls everything RAM that is not flash.
 */
#include "record/gdb/image/memory_map.h"

#include <errno.h>

#include "base/numbers.h"
#include "elf/file/arm_attributes.h"
#include "os/regular_file.h"

/* How far above the data a stack or a heap may end, and still be taken to share its bank. */
#define LARGEST_BANK_BYTES (16 * MIB)
/* What is taken to be RAM below a stack's top that has a bank of its own. */
#define LONE_STACK_BYTES (64 * KIB)

/* What the Cortex-M memory map sets aside for peripherals, devices and the system. */
static const struct address_span ARM_DEVICES[] = {{0x40000000, 0x60000000},
                                                  {0xa0000000, UINT64_C(0x100000000)}};

static bool is_m_profile(const struct memory_map *image)
{
    return image->arch == ARCH_ARM && !image->has_arm_state;
}

static bool touches_devices(const struct memory_map *image, struct address_span span)
{
    for (size_t i = 0; is_m_profile(image) && i < COUNT_OF(ARM_DEVICES); i++)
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
static bool read_linker_symbols(struct memory_map *image)
{
    for (size_t i = 0; i < image->symbols.rows.count; i++) {
        const struct image_symbol *symbol = &image->symbols.rows.items[i];
        if (symbol->type != STT_NOTYPE || !names_stack_or_heap(symbol->name))
            continue;
        if (!names_stack_top(symbol->name))
            extend_ram_to(image, symbol->address);
        else if (!add_stack_top(image, symbol->address))
            return false;
    }
    return true;
}

/* A Cortex-M vector table starts a section: the first stack pointer, then the entry point. */
static bool read_vector_table(struct memory_map *image, const struct elf_file *file,
                              const GElf_Shdr *header)
{
    uint8_t words[8];
    if (!is_m_profile(image) || !(header->sh_flags & SHF_ALLOC) || header->sh_type == SHT_NOBITS)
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
    bool ok = image_symbols_init(&image->symbols, file);
    for (size_t i = 0; ok && i < file->sections.count; i++)
        ok = read_section(image, file, &file->sections.items[i]);
    for (size_t i = 0; ok && i < file->sections.count; i++)
        ok = read_vector_table(image, file, &file->sections.items[i].header);
    return ok && read_linker_symbols(image) && !file->resource_errno;
}

/* NULL if it can be sampled. */
static const char *unsupported_processor(const struct elf_file *file)
{
    static const struct {
        uint16_t machine;
        const char *name;
    } KNOWN[] = {
        {EM_AARCH64, "AArch64"}, {EM_X86_64, "x86-64"},   {EM_386, "x86"},   {EM_XTENSA, "Xtensa"},
        {EM_AVR, "AVR"},         {EM_MSP430, "MSP430"},   {EM_MIPS, "MIPS"}, {EM_PPC, "PowerPC"},
        {EM_ARCV2, "ARC"},       {EM_TRICORE, "TriCore"}, {EM_RX, "RX"},
    };
    uint16_t machine = file->header.e_machine;
    if (machine == EM_RISCV || (machine == EM_ARM && file->facts.pointer_size == 4))
        return file->facts.big_endian ? "a big-endian processor" : NULL;
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++)
        if (KNOWN[i].machine == machine)
            return KNOWN[i].name;
    return "an unknown processor";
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
    const char *processor = unsupported_processor(file);
    if (processor)
        return as_null(fail(err,
                            "%s is for %s, which --gdb cannot sample; it takes little-endian "
                            "Cortex-M, Cortex-R, 32-bit Cortex-A, RV32 and RV64",
                            path, processor));
    AUTO(memory_map) *image = malloc(sizeof *image);
    if (!image)
        return as_null(fail_memory(err));
    *image = (struct memory_map){path, file->facts.arch, elf_file_has_arm_state(file)};
    image->file = TAKE(file);
    return read_layout(image, image->file) ? TAKE(image) : as_null(fail_memory(err));
}

void memory_map_free(struct memory_map *image)
{
    if (!image)
        return;
    elf_file_free(image->file);
    image_symbols_fini(&image->symbols);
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

struct cursor memory_map_code_from(const struct memory_map *image, uint64_t address)
{
    for (size_t i = 0; i < image->code.count; i++) {
        const struct image_code *code = &image->code.items[i];
        if (span_contains(code->span, address))
            return cursor_over(image->code_bytes.bytes + code->offset +
                                   (address - code->span.start),
                               code->span.end - address);
    }
    return cursor_over(NULL, 0);
}

bool memory_map_may_be_code(const struct memory_map *image, uint64_t address)
{
    struct cursor code = memory_map_code_from(image, address);
    return cursor_left(&code) || memory_map_is_ram(image, address); /* code may be copied there */
}

uint64_t memory_map_sleep_before(const struct memory_map *image, uint64_t address)
{
    struct cursor last_four = memory_map_code_from(image, address - 4),
                  last_two = memory_map_code_from(image, address - 2);
    uint32_t word = cursor_u32(&last_four), half = cursor_u16(&last_two);
    if (image->arch != ARCH_ARM)
        return word == 0x10500073 ? address - 4 : 0; /* wfi */
    /* wfi and wfe: in Thumb's two widths, and in Arm state. */
    if ((half & ~0x10U) == 0xbf20)
        return address - 2;
    return (word & ~0x10000U) == 0x8002f3af || (word & ~1U) == 0xe320f002 ? address - 4 : 0;
}

bool memory_map_read_constant(const struct memory_map *image, uint64_t address, void *to,
                              size_t size)
{
    uint64_t offset, room = elf_file_locate(image->file, address, &offset);
    return room && !memory_map_is_ram(image, address) &&
           elf_file_read(image->file, offset, to, MIN(size, room));
}
