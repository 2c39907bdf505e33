#include "base/numbers.h"
#include "process/address_space.h"
#include "support/c/unit.h"

enum { PAGES = 2048, FILES = 3 };

/* What is mapped at each page, the slow way. */
struct page {
    struct dso *file;
    uint64_t file_offset;
};

static void map_at_random(struct address_space **space, struct page *pages, struct dso *files,
                          uint64_t *seed)
{
    uint64_t start = random_below(seed, PAGES);
    uint64_t longest = random_below(seed, 200) ? 4 : PAGES / 4;
    uint64_t end = start + 1 + random_below(seed, MIN(longest, PAGES - start));
    struct mapping mapping = {start, end, random_below(seed, 100),
                              &files[random_below(seed, FILES)]};
    require(address_space_map(space, mapping, *seed));
    for (uint64_t page = start; page < end; page++)
        pages[page] = (struct page){mapping.file, mapping.file_offset + page - start};
}

static void assert_agrees(const struct address_space *space, const struct page *pages)
{
    for (uint64_t page = 0; page < PAGES; page++) {
        const struct mapping *found = address_space_find(space, page);
        assert_ptr_equal(found ? found->file : NULL, pages[page].file);
        if (found)
            assert_int_equal(found->file_offset + page - found->start, pages[page].file_offset);
    }
}

TEST(mappings_replace_what_they_overlap_and_a_fork_keeps_its_own)
{
    for (uint64_t seed = 0, round = 0; round < 100; round++) {
        struct dso files[FILES] = {0};
        struct page parent_pages[PAGES] = {0}, child_pages[PAGES];
        struct address_space *parent = NULL;
        for (uint64_t i = 0; i < round % 20 * round; i++)
            map_at_random(&parent, parent_pages, files, &seed);
        struct address_space *child = address_space_share(parent);
        memcpy(child_pages, parent_pages, sizeof child_pages);
        for (uint64_t i = 0; i < round % 7 * round; i++) {
            map_at_random(&child, child_pages, files, &seed);
            map_at_random(&parent, parent_pages, files, &seed);
        }
        assert_agrees(parent, parent_pages);
        assert_agrees(child, child_pages);

        address_space_release(parent);
        address_space_release(child);
        for (size_t i = 0; i < FILES; i++)
            assert_int_equal(files[i].mappings, 0);
    }
}

RUN_TESTS(cmocka_unit_test(mappings_replace_what_they_overlap_and_a_fork_keeps_its_own));
