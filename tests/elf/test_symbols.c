#include "support/c/unit.h"

#include <pthread.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "symbolize/kernel/kallsyms.h"

static uint32_t add_text(struct symbols *symbols, const char *text)
{
    uint32_t offset = (uint32_t)symbols->text.size;
    buffer_put(&symbols->text, text, strlen(text) + 1);
    return offset;
}

static void add(struct symbols *symbols, const char *name, struct symbol row)
{
    row.name = add_text(symbols, name);
    require(vector_push(&symbols->rows, row));
}

static void add_version(struct symbols *symbols, const char *name, uint64_t address,
                        enum symbol_label kind, const char *version)
{
    require(vector_push(&symbols->labels, add_text(symbols, version)));
    add(symbols, name,
        (struct symbol){address, 8, .label = symbols->labels.count - 1, .label_kind = kind});
}

static const char *name_at(const struct symbols *symbols, uint64_t address)
{
    const struct symbol *symbol = symbols_at(symbols, address);
    return symbol ? symbol_name(symbols, symbol) : "";
}

static uint64_t address_of(const struct symbol *symbol)
{
    return symbol ? symbol->address : 0;
}

TEST(an_address_between_functions_has_no_name)
{
    SCOPED(symbols) symbols = {0};
    add(&symbols, "second", (struct symbol){0x200, 0x10});
    add(&symbols, "first", (struct symbol){0x100, 0x10});
    symbols_finish(&symbols);
    assert_string_equal(name_at(&symbols, 0xff), "");
    assert_string_equal(name_at(&symbols, 0x10f), "first");
    assert_string_equal(name_at(&symbols, 0x110), "");
    assert_string_equal(name_at(&symbols, 0x200), "second");
    assert_string_equal(name_at(&symbols, UINT64_MAX), "");
}

TEST(labels_and_inner_functions_leave_a_function_its_name)
{
    SCOPED(symbols) symbols = {0};
    add(&symbols, "outer", (struct symbol){0x100, 0x100});
    add(&symbols, "inner", (struct symbol){0x120, 0x10});
    add(&symbols, "label", (struct symbol){0x140, 0x1000, .unsized = true});
    add(&symbols, "assembly", (struct symbol){0x200, 0x1000, .unsized = true});
    add(&symbols, "after", (struct symbol){0x240, 0x10});
    symbols_finish(&symbols);
    assert_string_equal(name_at(&symbols, 0x128), "inner");
    assert_string_equal(name_at(&symbols, 0x150), "outer");
    assert_string_equal(name_at(&symbols, 0x23f), "assembly");
    assert_string_equal(name_at(&symbols, 0x250), "");
}

TEST(of_aliases_the_public_current_one_is_given)
{
    SCOPED(symbols) symbols = {0};
    add(&symbols, "__libc_free", (struct symbol){0x100, 8});
    add_version(&symbols, "cf", 0x100, LABEL_OLD_VERSION, "V1");
    add(&symbols, "free", (struct symbol){0x100, 8, .binding = SYMBOL_WEAK});
    add(&symbols, "f", (struct symbol){0x100, 8, .binding = SYMBOL_LOCAL});
    symbols_finish(&symbols);
    assert_string_equal(name_at(&symbols, 0x104), "free");
}

TEST(a_name_leads_to_each_of_its_versions)
{
    SCOPED(symbols) symbols = {0};
    add_version(&symbols, "memcpy", 0x100, LABEL_OLD_VERSION, "GLIBC_2.2.5");
    add_version(&symbols, "memcpy", 0x200, LABEL_VERSION, "GLIBC_2.14");
    add(&symbols, "memcpy", (struct symbol){0x200, 8}); /* the same, from another table */
    add(&symbols, "memcpy@plt", (struct symbol){0x300, 8});
    add(&symbols, "memcpy_s", (struct symbol){0x400, 8});
    symbols_finish(&symbols);
    assert_null(symbols.by_name);

    struct symbol_cursor cursor;
    assert_int_equal(address_of(symbols_find(&symbols, "memcpy", &cursor)), 0x200);
    assert_int_equal(address_of(symbols_next(&cursor)), 0x100);
    assert_null(symbols_next(&cursor));
    assert_int_equal(address_of(symbols_find(&symbols, "memcpy@@GLIBC_2.14", NULL)), 0x200);
    assert_int_equal(address_of(symbols_find(&symbols, "memcpy@GLIBC_2.2.5", NULL)), 0x100);
    assert_int_equal(address_of(symbols_find(&symbols, "memcpy@plt", NULL)), 0x300);
    assert_null(symbols_find(&symbols, "memcpy@@GLIBC_2.2.5", NULL));
    assert_null(symbols_find(&symbols, "memcp", NULL));
    assert_int_equal(address_of(symbols_find_prefix(&symbols, "memcpy_", &cursor)), 0x400);
}

enum { MANY = 20000, THREADS = 4 };

static uint64_t scattered(unsigned number)
{
    return (number + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 8 << 4;
}

static void *count_wrong_answers(void *symbols)
{
    uintptr_t wrong = 0;
    for (unsigned number = 0; number < MANY; number++) {
        char name[16];
        snprintf(name, sizeof name, "f%u", number);
        wrong += address_of(symbols_find(symbols, name, NULL)) != scattered(number) ||
                 strcmp(name_at(symbols, scattered(number) + 3), name) != 0;
    }
    return (void *)wrong;
}

TEST(threads_may_ask_for_the_first_name_at_once)
{
    SCOPED(symbols) symbols = {0};
    for (unsigned number = 0; number < MANY; number++) {
        char name[16];
        snprintf(name, sizeof name, "f%u", number);
        add(&symbols, name, (struct symbol){scattered(number), 4});
    }
    symbols_finish(&symbols);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        require(pthread_create(&threads[i], NULL, count_wrong_answers, &symbols) == 0);
    for (size_t i = 0; i < THREADS; i++) {
        void *wrong;
        pthread_join(threads[i], &wrong);
        assert_null(wrong);
    }
}

TEST(a_kernel_function_runs_to_the_next)
{
    const char text[] = "0000000000000000 A fixed_percpu_data\n"
                        "ffffffff81000000 T _stext\n"
                        "ffffffff81000000 T startup_64\n"
                        "ffffffff810000f0 T __pfx_schedule\n"
                        "ffffffff81000100 T schedule\r\n"
                        "not a line\n"
                        "ffffffff81000200 T _etext\n"
                        "ffffffff81000300 D jiffies\n"
                        "ffffffffc0001000 t ext4_read\t[ext4]";
    SCOPED(symbols) symbols = {0};
    require(kallsyms_parse(&symbols, text, strlen(text), NULL));
    assert_string_equal(name_at(&symbols, 0xffffffff81000010), "startup_64");
    assert_string_equal(name_at(&symbols, 0xffffffff810001ff), "schedule");
    assert_string_equal(name_at(&symbols, 0xffffffff81000310), "");
    assert_string_equal(name_at(&symbols, 0xffffffffc0001010), "ext4_read");
    assert_string_equal(name_at(&symbols, 0xffffffffd0000000), "");
}

TEST(hidden_kernel_addresses_give_the_reason)
{
    const char text[] = "0000000000000000 T _stext\n0000000000000000 T schedule\n";
    SCOPED(symbols) symbols = {0};
    struct error err;
    assert_false(kallsyms_parse(&symbols, text, strlen(text), &err));
    assert_contains(err.message, "kptr_restrict");
}

RUN_TESTS(cmocka_unit_test(an_address_between_functions_has_no_name),
          cmocka_unit_test(labels_and_inner_functions_leave_a_function_its_name),
          cmocka_unit_test(of_aliases_the_public_current_one_is_given),
          cmocka_unit_test(a_name_leads_to_each_of_its_versions),
          cmocka_unit_test(threads_may_ask_for_the_first_name_at_once),
          cmocka_unit_test(a_kernel_function_runs_to_the_next),
          cmocka_unit_test(hidden_kernel_addresses_give_the_reason));
