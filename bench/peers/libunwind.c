/* libunwind behind tests/support/c/peer_unwinder.h. Its quicker unw_backtrace() walks only the
 * calling thread, so copies go through its remote interface, as they do in perf. */
#include <libunwind.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "support/c/peer_unwinder.h"

/* .eh_frame_hdr as linkers write it: a header, then a sorted table. */
enum { TABLE_OFFSET = 12 };
enum { CACHED_RULES = 16384 };

/* Exported, but in no header. */
int _Ux86_64_dwarf_search_unwind_table(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table,
                                       unw_proc_info_t *found, int needs_rules, void *context);

struct peer {
    unw_addr_space_t space;
    const struct peer_module *modules;
    size_t module_count;
    const struct peer_module *searched;
    const struct peer_stack *stack;
};

/* Debian's build blocks signals around each use of its cache, at two system calls a frame. This
 * stands in for the C library's function, to give the speed of --disable-block-signals. */
int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return 0;
}

static int find_function(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *found,
                         int needs_rules, void *context)
{
    struct peer *peer = context;
    for (size_t i = 0; i < peer->module_count; i++) {
        const struct peer_module *module = &peer->modules[i];
        if (pc < module->start || pc >= module->end || module->eh_frame_hdr.size < TABLE_OFFSET)
            continue;
        uint64_t header = module->load_bias + module->eh_frame_hdr.elf_addr;
        unw_dyn_info_t table = {
            .start_ip = module->start,
            .end_ip = module->end,
            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
            .u.rti = {.segbase = header,
                      .table_data = header + TABLE_OFFSET,
                      .table_len = (module->eh_frame_hdr.size - TABLE_OFFSET) / sizeof(unw_word_t)},
        };
        peer->searched = module;
        return _Ux86_64_dwarf_search_unwind_table(space, pc, &table, found, needs_rules, context);
    }
    return -UNW_ENOINFO;
}

/* It reads aligned words, which may reach past either end of a section. */
static void overlay(unw_word_t *word, uint64_t elf_addr, const struct peer_section *section)
{
    uint64_t offset = elf_addr - section->elf_addr;
    if (offset < section->size && section->size - offset >= sizeof *word)
        memcpy(word, section->bytes + offset, sizeof *word);
    else if (offset + sizeof *word < section->size + sizeof *word)
        for (size_t i = 0; i < sizeof *word; i++)
            if (offset + i < section->size)
                ((uint8_t *)word)[i] = section->bytes[offset + i];
}

/* Other memory reads as 0: it fetches the addresses of personality routines, which no walk uses. */
static int read_word(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int writes,
                     void *context)
{
    const struct peer *peer = context;
    const struct peer_stack *stack = peer->stack;
    *word = 0;
    if (address - stack->start <= stack->size - sizeof *word) {
        memcpy(word, stack->bytes + (address - stack->start), sizeof *word);
    } else if (peer->searched) {
        overlay(word, address - peer->searched->load_bias, &peer->searched->eh_frame);
        overlay(word, address - peer->searched->load_bias, &peer->searched->eh_frame_hdr);
    }
    return 0;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
                         void *context)
{
    const struct peer_stack *stack = ((const struct peer *)context)->stack;
    if (number > UNW_X86_64_RIP)
        return -UNW_EBADREG;
    *value = number == UNW_X86_64_RIP ? stack->pc : stack->registers[number];
    return 0;
}

static int find_no_generated_code(unw_addr_space_t space, unw_word_t *list, void *context)
{
    return -UNW_ENOINFO;
}

static void release_nothing(unw_addr_space_t space, unw_proc_info_t *found, void *context)
{
}

void *peer_new(const struct peer_module *modules, size_t count)
{
    unw_accessors_t accessors = {.find_proc_info = find_function,
                                 .put_unwind_info = release_nothing,
                                 .get_dyn_info_list_addr = find_no_generated_code,
                                 .access_mem = read_word,
                                 .access_reg = read_register};
    unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
    struct peer *peer = space ? malloc(sizeof *peer) : NULL;
    if (!peer)
        return NULL;
    unw_set_caching_policy(space, UNW_CACHE_PER_THREAD);
    unw_set_cache_size(space, CACHED_RULES, 0);
    *peer = (struct peer){space, modules, count};
    return peer;
}

size_t peer_walk(void *context, const struct peer_stack *stack, uint64_t *frames, size_t most)
{
    struct peer *peer = context;
    unw_cursor_t cursor;
    size_t count = 0;
    peer->stack = stack;
    for (bool more = unw_init_remote(&cursor, peer->space, peer) == 0; more && count < most;) {
        unw_get_reg(&cursor, UNW_REG_IP, &frames[count++]);
        more = unw_step(&cursor) > 0;
    }
    return count;
}
