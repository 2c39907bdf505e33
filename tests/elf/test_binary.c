/* The test's own program serves as the binary. */
#include "support/c/unit.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "dwarf/addr2line.h"
#include "os/regular_file.h"

#define SELF "/proc/self/exe"

static int note_bias(struct dl_phdr_info *object, size_t size, void *load_bias)
{
    (void)size;
    *(uint64_t *)load_bias = object->dlpi_addr;
    return 1;
}

static uint64_t own_elf_addr(void)
{
    uint64_t load_bias = 0;
    dl_iterate_phdr(note_bias, &load_bias);
    return (uintptr_t)note_bias - load_bias;
}

static void count_warning(void *count, const char *message)
{
    (void)message;
    ++*(int *)count;
}

TEST(its_bytes_and_symbols_are_those_that_run)
{
    AUTO(binary) *binary = binary_open(SELF, NULL, NULL);
    require(binary);
    assert_int_equal(binary_facts(binary)->arch, arch_of_host());
    assert_true(binary_facts(binary)->is_program);
    const struct symbol *symbol = symbols_find(binary_symbols(binary), "note_bias", NULL);
    require(symbol);
    assert_int_equal(symbol->address, own_elf_addr());
    AUTO_FREE uint8_t *code = malloc(symbol->size);
    assert_int_equal(binary_read(binary, symbol->address, code, symbol->size), symbol->size);
    assert_memory_equal(code, (const void *)note_bias, symbol->size);
}

TEST(a_file_that_shrinks_costs_its_names_with_one_warning)
{
    AUTO_FD self = open(SELF, O_RDONLY);
    AUTO_FD copy = memfd_create("copy", 0);
    require(sendfile(copy, self, NULL, INT32_MAX) > 0);
    int warnings = 0;
    struct monitor monitor = {.warn = count_warning, .context = &warnings};
    AUTO(binary) *binary =
        binary_from_fd(dup(copy), "copy", -1, &(struct binary_options){.monitor = &monitor}, NULL);
    require(binary && ftruncate(copy, 100) == 0);

    uint64_t elf_addr = own_elf_addr();
    SCOPED(addr2line) map = {0};
    assert_int_equal(binary_section(binary, ".eh_frame").size, 0);
    assert_null(symbols_at(binary_symbols(binary), elf_addr));
    require(addr2line_add(&map, binary, &elf_addr, 1, NULL));
    assert_false(map.has_lines);
    assert_int_equal(warnings, 1);
    assert_contains(binary_problem(binary), "cut short");
}

TEST(a_file_of_another_build_is_never_found)
{
    AUTO(binary) *self = binary_open(SELF, NULL, NULL);
    require(self);
    AUTO(binary) *same = binary_find(SELF, binary_facts(self)->build_id, NULL, NULL);
    assert_non_null(same);
    struct error err;
    assert_null(binary_find(SELF, "0123456789abcdef", NULL, &err));
    assert_contains(err.message, "another build");

    struct binary_options options = {.search.elf = SELF};
    AUTO(binary) *given = binary_find("/gone/app", binary_facts(self)->build_id, &options, NULL);
    assert_non_null(given);
    assert_null(binary_find("/gone/app", "0123456789abcdef", &options, NULL));
    assert_null(binary_find("/gone/libc.so", "", &options, NULL));
}

TEST(the_vdso_has_names_and_rules)
{
    AUTO(binary) *vdso = binary_own_vdso(NULL, NULL);
    require(vdso);
    const char *name = arch_of_host() == ARCH_ARM64 ? "__kernel_clock_gettime" : "clock_gettime";
    assert_non_null(symbols_find(binary_symbols(vdso), name, NULL));
    assert_false(binary_facts(vdso)->has_interpreter);
    assert_true(arch_of_host() != ARCH_X86_64 || binary_section(vdso, ".eh_frame").size > 0);
}

TEST(only_regular_files_inside_the_root_are_opened)
{
    char folder[] = "/tmp/cairn-test-XXXXXX";
    require(mkdtemp(folder));
    AUTO_FD root = open(folder, O_PATH | O_DIRECTORY);
    AUTO_FD inside = openat(root, "file", O_CREAT | O_WRONLY, 0600);
    SCOPED(buffer) outside = {0};
    buffer_printf(&outside, "%s/file", folder);
    require(inside >= 0 && mkfifoat(root, "fifo", 0600) == 0 &&
            symlinkat("/file", root, "in") == 0 &&
            symlinkat(buffer_text(&outside), root, "out") == 0);

    AUTO_FD linked = regular_file_open(root, "/../in");
    assert_true(linked >= 0);
    assert_int_equal(regular_file_open(root, "/out"), -1);
    assert_int_equal(regular_file_open(root, "/fifo"), -1);
    assert_int_equal(regular_file_open(-1, "/dev/null"), -1);
    assert_int_equal(regular_file_open(-1, "/proc/self/status"), -1);
    for (const char *name = "file\0fifo\0in\0out\0"; *name; name += strlen(name) + 1)
        unlinkat(root, name, 0);
    rmdir(folder);
}

RUN_TESTS(cmocka_unit_test(its_bytes_and_symbols_are_those_that_run),
          cmocka_unit_test(a_file_that_shrinks_costs_its_names_with_one_warning),
          cmocka_unit_test(a_file_of_another_build_is_never_found),
          cmocka_unit_test(the_vdso_has_names_and_rules),
          cmocka_unit_test(only_regular_files_inside_the_root_are_opened));
