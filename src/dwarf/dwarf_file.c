#include "dwarf/dwarf_file.h"

#include <dwarf.h>

#include "base/bsearch.h"
#include "base/numbers.h"

/* Enough for a unit's header and its root DIE. */
enum { UNIT_HEAD_BYTES = 1024 };

/* The view's table of section names: its own, then one for each `enum dwarf_section`. */
static const char NAMES[] = "\0.shstrtab\0.debug_info\0.debug_str\0.debug_line\0.debug_line_str\0"
                            ".debug_abbrev\0.debug_addr\0.debug_str_offsets\0.debug_ranges\0"
                            ".debug_rnglists";

void dwarf_view_fini(struct dwarf_view *view)
{
    dwarf_end(TAKE(view->dwarf));
    elf_end(TAKE(view->elf));
}

void dwarf_file_fini(struct dwarf_file *file)
{
    dwarf_view_fini(&file->view);
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        section_fini(&file->sections[i]);
    vector_fini(&file->units);
}

static bool add_to_view(Elf *view, const char *name, uint32_t type, const void *bytes, size_t size)
{
    Elf_Scn *section = elf_newscn(view);
    Elf_Data *data = elf_newdata(section);
    if (!data)
        return false;
    data->d_buf = (void *)bytes;
    data->d_size = size;
    GElf_Shdr header = {.sh_name = (GElf_Word)(name - NAMES), .sh_type = type, .sh_size = size};
    return gelf_update_shdr(section, &header);
}

/* Given the file itself, libdw would read and decompress every section at once, and open whatever
 * .gnu_debugaltlink names. It gets an ELF object that is never written, made of our sections.
 * libelf wants a descriptor even so. */
static bool start_view(struct dwarf_view *view, const struct elf_file *elf_file)
{
    GElf_Ehdr header = elf_file->header;
    header.e_phoff = header.e_shoff = header.e_phnum = header.e_shnum = 0;
    header.e_shstrndx = 1;
    view->elf = elf_begin(elf_file->fd, ELF_C_WRITE, NULL);
    return gelf_newehdr(view->elf, header.e_ident[EI_CLASS]) &&
           gelf_update_ehdr(view->elf, &header) &&
           add_to_view(view->elf, NAMES + 1, SHT_STRTAB, NAMES, sizeof NAMES);
}

static const char *name_of(enum dwarf_section section)
{
    const char *name = NAMES + 1;
    for (size_t i = 0; i <= section; i++)
        name += strlen(name) + 1;
    return name;
}

bool dwarf_view_init(struct dwarf_view *view, const struct elf_file *elf_file,
                     const struct cursor parts[DEBUG_SECTION_COUNT])
{
    errno = 0;
    bool ok = start_view(view, elf_file);
    for (enum dwarf_section i = 0; ok && i < DEBUG_SECTION_COUNT; i++)
        ok = !cursor_left(&parts[i]) || add_to_view(view->elf, name_of(i), SHT_PROGBITS,
                                                    parts[i].next, cursor_left(&parts[i]));
    /* A shared file may hold only strings, and libdw wants one of the main sections. */
    if (ok && !cursor_left(&parts[DEBUG_INFO]) && !cursor_left(&parts[DEBUG_LINE]))
        ok = add_to_view(view->elf, name_of(DEBUG_INFO), SHT_PROGBITS, NAMES, 1);
    view->dwarf = ok ? dwarf_begin_elf(view->elf, DWARF_C_READ, NULL) : NULL;
    return view->dwarf || elf_file_note_errno(elf_file, errno);
}

struct cursor section_contents(const struct section *section)
{
    return elf_file_cursor(section->file, section->bytes, section->size);
}

bool dwarf_file_init(struct dwarf_file *file, const struct elf_file *elf_file)
{
    *file = (struct dwarf_file){.elf_file = elf_file};
    struct cursor parts[DEBUG_SECTION_COUNT];
    for (enum dwarf_section i = 0; i < DEBUG_SECTION_COUNT; i++) {
        struct section *section = &file->sections[i];
        if (section_init(section, elf_file, name_of(i)) && i > DEBUG_LINE_STR)
            section_whole(section);
        parts[i] = section_contents(section);
    }
    return dwarf_view_init(&file->view, elf_file, parts) && !dwarf_file_is_damaged(file);
}

void dwarf_file_share(struct dwarf_file *file, struct dwarf_file *shared)
{
    file->shared = shared;
    dwarf_setalt(file->view.dwarf, shared->view.dwarf);
}

bool dwarf_file_is_damaged(const struct dwarf_file *file)
{
    bool damaged = false;
    for (; file; file = file->shared) {
        damaged |= file->damaged;
        for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
            damaged |= file->sections[i].damaged;
    }
    return damaged;
}

static bool add_unit(struct dwarf_file *file, struct unit_extent unit)
{
    return vector_push(&file->units, unit) || elf_file_note_errno(file->elf_file, ENOMEM);
}

/* To find a DIE, libdw reads the header of every unit before it. */
static void read_headers_up_to(struct dwarf_file *file, uint64_t offset)
{
    struct section *info = &file->sections[DEBUG_INFO];
    uint64_t start = file->units.count ? file->units.items[file->units.count - 1].end : 0;
    while (start <= offset && start < info->size && !file->damaged) {
        section_range(info, start, UNIT_HEAD_BYTES);
        Dwarf_Off end;
        size_t header_size;
        file->damaged =
            dwarf_nextcu(file->view.dwarf, start, &end, &header_size, NULL, NULL, NULL) != 0 ||
            end > info->size || end < start + header_size ||
            !add_unit(file, (struct unit_extent){start, start + header_size, end});
        start = file->damaged ? start : end;
    }
}

static struct unit_extent *unit_around(struct dwarf_file *file, uint64_t offset)
{
    read_headers_up_to(file, offset);
    size_t ended = COUNT_LEADING(i, file->units.count, file->units.items[i].end <= offset);
    return ended < file->units.count ? &file->units.items[ended] : NULL;
}

bool dwarf_file_root(struct dwarf_file *file, uint64_t unit_offset, Dwarf_Die *root,
                     uint64_t *next_offset)
{
    const struct unit_extent *unit = unit_around(file, unit_offset);
    if (!unit)
        return false;
    *next_offset = unit->end;
    errno = 0;
    file->damaged |= !(dwarf_offdie(file->view.dwarf, unit->root, root) ||
                       elf_file_note_errno(file->elf_file, errno));
    return !file->damaged;
}

struct dwarf_file *dwarf_file_of(struct dwarf_file *file, const Dwarf_Die *die)
{
    bool is_shared = file->shared && section_holds(&file->shared->sections[DEBUG_INFO], die->addr);
    return is_shared ? file->shared : file;
}

void dwarf_file_fill(struct dwarf_file *file, const Dwarf_Die *die)
{
    file = dwarf_file_of(file, die);
    struct section *info = &file->sections[DEBUG_INFO];
    if (!section_holds(info, die->addr))
        return; /* it is in a split unit, which has been read whole */
    struct unit_extent *unit = unit_around(file, (uint64_t)((uint8_t *)die->addr - info->bytes));
    if (unit && !unit->is_filled) {
        section_range(info, unit->start, unit->end - unit->start);
        unit->is_filled = true;
    }
}

static void fill_string(struct section *section, const char *text)
{
    if (section_holds(section, text))
        section_string(section, (uint64_t)((const uint8_t *)text - section->bytes));
}

const char *dwarf_file_string(struct dwarf_file *file, Dwarf_Attribute *attribute)
{
    const char *text = dwarf_formstring(attribute);
    for (; text && file; file = file->shared) {
        fill_string(&file->sections[DEBUG_STR], text);
        fill_string(&file->sections[DEBUG_LINE_STR], text);
    }
    return text;
}

bool dwarf_file_follow(struct dwarf_file *file, Dwarf_Attribute *reference, Dwarf_Die *target)
{
    if (!reference || reference->form == DW_FORM_ref_sig8)
        return false;
    if (reference->form < DW_FORM_ref1 || reference->form > DW_FORM_ref_udata) {
        read_headers_up_to(file, UINT64_MAX);
        if (file->shared)
            read_headers_up_to(file->shared, UINT64_MAX);
    }
    if (!dwarf_formref_die(reference, target))
        return false;
    dwarf_file_fill(file, target);
    return true;
}

uint64_t attribute_number(Dwarf_Attribute *attribute)
{
    Dwarf_Word number;
    return attribute && dwarf_formudata(attribute, &number) == 0 ? number : 0;
}

uint64_t dwarf_initial_length(struct cursor *in, unsigned *offset_size)
{
    uint64_t length = cursor_u32(in);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return length == UINT32_MAX ? cursor_u64(in) : length;
}

uint64_t dwarf_table_entry(struct cursor table, uint64_t index, unsigned size)
{
    cursor_skip(&table, MIN(index, cursor_left(&table)) * size);
    return cursor_uint(&table, size);
}
