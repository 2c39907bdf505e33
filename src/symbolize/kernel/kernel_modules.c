#include "symbolize/kernel/kernel_modules.h"

#include <linux/bpf.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/bsearch.h"
#include "base/cleanup.h"
#include "base/numbers.h"

enum { MOST_BPF_FUNCTIONS = 256 }; /* in a program; the kernel allows no more */

void kernel_parts_fini(struct kernel_parts *parts)
{
    vector_fini(&parts->list);
}

/* A module that is loaded again gets a new folder, though its name, size and place be the same. */
static uint64_t module_serial(const char *name)
{
    char path[96];
    struct stat status;
    snprintf(path, sizeof path, "/sys/module/%s", name);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* "NAME SIZE USES USERS STATE ADDRESS" */
static void add_module(struct kernel_parts *parts, const char *line)
{
    struct kernel_part part = {0};
    char size[24], address[24];
    if (sscanf(line, "%63s %23s %*s %*s %*s %23s", part.module, size, address) != 3)
        return;
    part.start = strtoull(address, NULL, 16);
    part.end = part.start + strtoull(size, NULL, 10);
    part.serial = module_serial(part.module);
    if (part.start && part.serial)
        (void)!vector_push(&parts->list, part);
}

void kernel_parts_add_modules(struct kernel_parts *parts)
{
    FILE *modules = fopen("/proc/modules", "re");
    if (!modules)
        return;
    AUTO_FREE char *line = NULL;
    for (size_t room = 0; getline(&line, &room, modules) > 0;)
        add_module(parts, line);
    fclose(modules);
}

/* The kernel refuses a request unless all the rest of the union is zero. */
static int ask_bpf(enum bpf_cmd command, union bpf_attr *attr)
{
    return (int)syscall(SYS_bpf, command, attr, sizeof *attr);
}

static int open_program(uint32_t id)
{
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    attr.prog_id = id;
    return ask_bpf(BPF_PROG_GET_FD_BY_ID, &attr);
}

static bool describe_program(uint32_t id, struct bpf_prog_info *info)
{
    AUTO_FD fd = open_program(id);
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    attr.info.bpf_fd = (uint32_t)fd;
    attr.info.info_len = sizeof *info;
    attr.info.info = (uintptr_t)info;
    return fd >= 0 && ask_bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) == 0;
}

static void add_program(struct kernel_parts *parts, uint32_t id)
{
    uint64_t starts[MOST_BPF_FUNCTIONS] = {0};
    uint32_t sizes[MOST_BPF_FUNCTIONS] = {0};
    struct bpf_prog_info info = {.nr_jited_ksyms = MOST_BPF_FUNCTIONS,
                                 .nr_jited_func_lens = MOST_BPF_FUNCTIONS,
                                 .jited_ksyms = (uintptr_t)starts,
                                 .jited_func_lens = (uintptr_t)sizes};
    if (!describe_program(id, &info))
        return;
    for (size_t i = 0; i < MOST_BPF_FUNCTIONS && starts[i] && sizes[i]; i++)
        (void)!vector_push(&parts->list, (struct kernel_part){starts[i], starts[i] + sizes[i], id});
}

static void add_programs(struct kernel_parts *parts)
{
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    for (; ask_bpf(BPF_PROG_GET_NEXT_ID, &attr) == 0; attr.start_id = attr.next_id)
        add_program(parts, attr.next_id);
}

static int compare_starts(const void *left, const void *right)
{
    const struct kernel_part *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

void kernel_parts_read(struct kernel_parts *parts)
{
    kernel_parts_add_modules(parts);
    add_programs(parts);
    vector_sort(&parts->list, compare_starts);
}

struct kernel_part *kernel_parts_at(const struct kernel_parts *parts, uint64_t runtime_addr)
{
    size_t started =
        COUNT_LEADING(i, parts->list.count, parts->list.items[i].start <= runtime_addr);
    struct kernel_part *part = started ? &parts->list.items[started - 1] : NULL;
    return part && runtime_addr < part->end ? part : NULL;
}

bool kernel_part_is_loaded(const struct kernel_part *part)
{
    if (*part->module)
        return module_serial(part->module) == part->serial;
    AUTO_FD fd = open_program((uint32_t)part->serial);
    return fd >= 0;
}
