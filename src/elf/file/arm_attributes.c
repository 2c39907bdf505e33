#include "elf/file/arm_attributes.h"

#include "base/text.h"

enum { TAG_FILE = 1, TAG_CPU_RAW_NAME = 4, TAG_CPU_NAME = 5, TAG_PROFILE = 7, TAG_ARM_ISA_USE = 8 };

/* Linkers write the tags in ascending order, but for a text that may come first. */
static bool tags_allow_arm_state(struct cursor tags)
{
    enum { TAG_CONFORMANCE = 67 };
    while (cursor_left(&tags)) {
        uint64_t tag = cursor_uleb(&tags);
        if (tag == TAG_CPU_RAW_NAME || tag == TAG_CPU_NAME || tag == TAG_CONFORMANCE) {
            cursor_string(&tags);
            continue;
        }
        uint64_t value = cursor_uleb(&tags);
        if (tag == TAG_PROFILE && value)
            return value != 'M';
        if (tag >= TAG_ARM_ISA_USE)
            return tag == TAG_ARM_ISA_USE && value;
    }
    return false;
}

bool elf_file_has_arm_state(const struct elf_file *file)
{
    const GElf_Shdr *header = elf_file_section_of_type(file, SHT_ARM_ATTRIBUTES);
    if (file->facts.arch != ARCH_ARM || !header)
        return false;
    SCOPED(buffer) bytes = {0};
    struct cursor in = elf_file_load(file, header->sh_offset, header->sh_size, &bytes);
    cursor_skip(&in, 1 + sizeof(uint32_t)); /* the version, and the length of the vendor's part */
    if (!text_equal(cursor_string(&in), "aeabi") || cursor_u8(&in) != TAG_FILE)
        return false;
    cursor_skip(&in, sizeof(uint32_t));
    return tags_allow_arm_state(in);
}
