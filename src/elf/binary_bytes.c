/* A binary's layout, and the bytes of its segments and sections. */
#include "base/numbers.h"
#include "base/text.h"
#include "elf/binary_parts.h"

/* Executable segments come first: linkers let the ends of others share a page of the file. */
static uint64_t mapping_claim(const struct segment *segment, uint64_t file_offset, uint64_t size)
{
    uint64_t start = MAX(segment->file_offset, file_offset);
    uint64_t end = MIN(segment->file_offset + segment->file_size, file_offset + size);
    return start < end ? (uint64_t)segment->executable << 63 | (end - start) : 0;
}

bool binary_load_bias(const struct binary *binary, uint64_t runtime_start, uint64_t size,
                      uint64_t file_offset, uint64_t *load_bias)
{
    const struct binary_facts *facts = binary_facts(binary);
    uint64_t best = 0;
    for (size_t i = 0; i < facts->segment_count; i++) {
        const struct segment *segment = &facts->segments[i];
        uint64_t claim = mapping_claim(segment, file_offset, size);
        uint64_t bias = runtime_start - file_offset - (segment->address - segment->file_offset);
        if (claim && !facts->position_independent && bias == 0)
            claim = UINT64_MAX;
        if (claim > best) {
            best = claim;
            *load_bias = bias;
        }
    }
    return best > 0;
}

bool binary_address_of_offset(const struct binary *binary, uint64_t file_offset, uint64_t *address)
{
    uint64_t load_bias;
    if (!binary_load_bias(binary, 0, 1, file_offset, &load_bias))
        return false;
    *address = -load_bias;
    return true;
}

const struct segment *binary_segment_at(const struct binary *binary, uint64_t address)
{
    const struct binary_facts *facts = binary_facts(binary);
    for (size_t i = 0; i < facts->segment_count; i++)
        if (address - facts->segments[i].address < facts->segments[i].memory_size)
            return &facts->segments[i];
    return NULL;
}

size_t binary_read(const struct binary *binary, uint64_t address, void *to, size_t size)
{
    uint64_t offset;
    uint64_t held = elf_file_locate(binary->file, address, &offset);
    return elf_file_read(binary->file, offset, to, MIN(size, held));
}

struct binary_bytes binary_bytes_at(struct binary *binary, uint64_t address, size_t most)
{
    LOCK(binary);
    uint64_t offset;
    uint64_t held = elf_file_locate(binary->file, address, &offset);
    size_t size = MIN(most, held);
    const struct binary_bytes *known = map_pointer(&binary->kept_bytes, address);
    if (known && known->size >= size)
        return (struct binary_bytes){known->bytes, size, address};

    struct map_entry *entry = size ? map_put(&binary->kept_bytes, address) : NULL;
    struct binary_bytes *kept = entry ? arena_alloc(&binary->arena, sizeof *kept + size) : NULL;
    if (!kept && size)
        binary_lacks_memory(binary);
    if (!kept)
        return (struct binary_bytes){0};
    entry->pointer = kept;
    *kept = (struct binary_bytes){(const uint8_t *)(kept + 1),
                                  elf_file_read(binary->file, offset, kept + 1, size), address};
    return *kept;
}

static bool find_in_program_header(const struct binary *binary, uint32_t type,
                                   struct binary_range *range)
{
    const GElf_Phdr *header = elf_file_program_header(binary->file, type);
    if (header)
        *range = (struct binary_range){header->p_vaddr, header->p_filesz};
    return header != NULL;
}

/* Every linker points to .eh_frame with four signed bytes, counted from their own place. */
static bool find_eh_frame_by_header(const struct binary *binary, struct binary_range *range)
{
    enum { PC_RELATIVE_SDATA4 = 0x1b };
    uint8_t bytes[8];
    if (!find_in_program_header(binary, PT_GNU_EH_FRAME, range) ||
        binary_read(binary, range->address, bytes, sizeof bytes) != sizeof bytes ||
        bytes[1] != PC_RELATIVE_SDATA4)
        return false;
    struct cursor in = elf_file_cursor(binary->file, bytes + 4, 4);
    uint64_t offset;
    range->address += 4 + (uint64_t)(int32_t)cursor_u32(&in);
    range->size = elf_file_locate(binary->file, range->address, &offset);
    return range->size > 0;
}

bool binary_find_section(const struct binary *binary, const char *name, struct binary_range *range)
{
    const GElf_Shdr *header = elf_file_section(binary->file, name);
    if (header) {
        *range = (struct binary_range){header->sh_addr, header->sh_size};
        return true;
    }
    if (text_equal(name, ".eh_frame_hdr"))
        return find_in_program_header(binary, PT_GNU_EH_FRAME, range);
    if (text_equal(name, ".ARM.exidx"))
        return binary_facts(binary)->arch == ARCH_ARM &&
               find_in_program_header(binary, PT_ARM_EXIDX, range);
    return text_equal(name, ".eh_frame") && find_eh_frame_by_header(binary, range);
}

static struct section *kept_section(struct binary *binary, const char *name)
{
    for (struct kept_section *kept = binary->sections; kept; kept = kept->next)
        if (text_equal(kept->name, name))
            return &kept->contents;
    struct kept_section *kept = arena_alloc(&binary->arena, sizeof *kept);
    if (!kept || !(kept->name = arena_copy_text(&binary->arena, name, strlen(name))))
        return NULL;
    kept->next = binary->sections;
    binary->sections = kept;
    if (!section_init(&kept->contents, binary->file, name) && !kept->contents.damaged &&
        text_starts_with(name, ".debug_") && binary_debug_file(binary))
        section_init(&kept->contents, binary->debug_file, name);
    section_whole(&kept->contents);
    return &kept->contents;
}

struct binary_bytes binary_section(struct binary *binary, const char *name)
{
    LOCK(binary);
    struct binary_range range = {0};
    if (binary_find_section(binary, name, &range) && !elf_file_section(binary->file, name))
        return binary_bytes_at(binary, range.address, range.size);
    const struct section *section = kept_section(binary, name);
    if (!section)
        binary_lacks_memory(binary);
    binary_report_shortage(binary);
    if (!section || section->damaged)
        return (struct binary_bytes){0};
    return (struct binary_bytes){section->bytes, section->size, range.address};
}
