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

enum { NAMES_INDEX = 1, FIRST_INDEX };

struct view_image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[FIRST_INDEX + DEBUG_SECTION_COUNT];
    char names[sizeof NAMES];
};

void dwarf_view_fini(struct dwarf_view *view)
{
    dwarf_end(TAKE(view->dwarf));
    elf_end(TAKE(view->elf));
    free(TAKE(view->image));
}

void dwarf_file_fini(struct dwarf_file *file)
{
    dwarf_view_fini(&file->view);
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        section_fini(&file->sections[i]);
    vector_fini(&file->units);
}

static const char *name_of(enum dwarf_section section)
{
    const char *name = NAMES + 1;
    for (size_t i = 0; i <= section; i++)
        name += strlen(name) + 1;
    return name;
}

static bool put_in_byte_order(void *records, size_t size, Elf_Type type, unsigned byte_order)
{
    Elf_Data data = {.d_buf = records, .d_type = type, .d_version = EV_CURRENT, .d_size = size};
    return elf64_xlatetof(&data, &data, byte_order);
}

/* Given the file itself, libdw would read and decompress every section at once, and open whatever
 * .gnu_debugaltlink names. It gets an ELF image with empty sections, which then point to ours. */
static bool start_view(struct dwarf_view *view, const struct elf_file *elf_file)
{
    struct view_image *image = view->image = calloc(1, sizeof *image);
    if (!image)
        return false;
    image->header = (Elf64_Ehdr){
        .e_machine = elf_file->header.e_machine,
        .e_shoff = offsetof(struct view_image, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = COUNT_OF(image->sections),
        .e_shstrndx = NAMES_INDEX,
    };
    memcpy(image->header.e_ident, elf_file->header.e_ident, EI_NIDENT);
    image->header.e_ident[EI_CLASS] = ELFCLASS64;
    memcpy(image->names, NAMES, sizeof NAMES);
    image->sections[NAMES_INDEX] = (Elf64_Shdr){.sh_name = 1,
                                                .sh_type = SHT_STRTAB,
                                                .sh_offset = offsetof(struct view_image, names),
                                                .sh_size = sizeof NAMES};
    for (enum dwarf_section i = 0; i < DEBUG_SECTION_COUNT; i++)
        image->sections[FIRST_INDEX + i] =
            (Elf64_Shdr){(Elf64_Word)(name_of(i) - NAMES), SHT_PROGBITS};
    unsigned byte_order = image->header.e_ident[EI_DATA];
    return put_in_byte_order(&image->header, sizeof image->header, ELF_T_EHDR, byte_order) &&
           put_in_byte_order(image->sections, sizeof image->sections, ELF_T_SHDR, byte_order) &&
           (view->elf = elf_memory((char *)image, sizeof *image));
}

/* libdw takes a section by elf_getdata() in elfutils 0.188, and by elf_rawdata() in later ones. */
static bool point_to(Elf *view, enum dwarf_section which, const void *bytes, size_t size)
{
    Elf_Scn *section = elf_getscn(view, FIRST_INDEX + which);
    Elf_Data *raw = elf_rawdata(section, NULL), *data = elf_getdata(section, NULL);
    if (!raw || !data)
        return false;
    raw->d_buf = data->d_buf = (void *)bytes;
    raw->d_size = data->d_size = size;
    return true;
}

bool dwarf_view_init(struct dwarf_view *view, const struct elf_file *elf_file,
                     const struct cursor parts[DEBUG_SECTION_COUNT])
{
    errno = 0;
    bool ok = start_view(view, elf_file);
    for (enum dwarf_section i = 0; ok && i < DEBUG_SECTION_COUNT; i++)
        ok = point_to(view->elf, i, parts[i].next, cursor_left(&parts[i]));
    /* A shared file may hold only strings, and libdw wants one of the main sections. */
    if (ok && !cursor_left(&parts[DEBUG_INFO]) && !cursor_left(&parts[DEBUG_LINE]))
        ok = point_to(view->elf, DEBUG_INFO, NAMES, 1);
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
