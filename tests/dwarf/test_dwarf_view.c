#include "support/c/unit.h"

#include "dwarf/dwarf_file.h"

static const char TEXT[] = "main";

static void assert_holds_text(const Elf_Data *data)
{
    require(data);
    assert_ptr_equal(data->d_buf, TEXT);
    assert_int_equal(data->d_size, sizeof TEXT);
}

static void check_view(unsigned char elf_class, unsigned char byte_order)
{
    struct elf_file file = {
        .header.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, elf_class, byte_order, EV_CURRENT}};
    const struct cursor parts[DEBUG_SECTION_COUNT] = {[DEBUG_STR] = cursor_over(TEXT, sizeof TEXT)};
    SCOPED(dwarf_view) view = {0};
    elf_version(EV_CURRENT);
    require(dwarf_view_init(&view, &file, parts));
    assert_ptr_equal(dwarf_getstring(view.dwarf, 0, NULL), TEXT);

    Elf_Scn *strings = elf_getscn(view.elf, 2 + DEBUG_STR);
    assert_holds_text(elf_getdata(strings, NULL));
    assert_holds_text(elf_rawdata(strings, NULL));
}

TEST(a_section_is_there_by_the_calls_of_old_and_new_libdw)
{
    check_view(ELFCLASS64, ELFDATA2LSB);
    check_view(ELFCLASS32, ELFDATA2MSB);
}

RUN_TESTS(cmocka_unit_test(a_section_is_there_by_the_calls_of_old_and_new_libdw));
