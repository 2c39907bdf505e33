#include "support/c/tracee.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/limits.h"
#include "elf/binary.h"
#include "process/dso_unwind.h"
#include "process/vdso32.h"
#include "support/c/named_registers.h"

enum { FS_BASE_OFFSET = 21 * 8 }; /* in x86-64's struct user */

struct mapping {
    uint64_t start, end, file_offset;
    char permissions[5];
    char path[4096];
};

/* The mapping that has a path, if one is given, or else holds an address. */
static bool find_mapping(pid_t pid, const char *path, uint64_t address, struct mapping *mapping)
{
    char line[4400];
    snprintf(line, sizeof line, "/proc/%d/maps", pid);
    FILE *maps = fopen(line, "re");
    bool found = false;
    while (maps && !found && fgets(line, sizeof line, maps)) {
        *mapping = (struct mapping){0};
        sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %4095[^\n]", &mapping->start,
               &mapping->end, mapping->permissions, &mapping->file_offset, mapping->path);
        found = path ? strcmp(path, mapping->path) == 0
                     : address >= mapping->start && address < mapping->end;
    }
    if (maps)
        fclose(maps);
    return found;
}

bool tracee_start(struct tracee *tracee, char *const *command)
{
    *tracee = (struct tracee){.pid = fork()};
    if (tracee->pid == 0) {
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execvp(command[0], command);
        _exit(127);
    }
    struct mapping stack;
    if (tracee->pid < 0 || tracee_wait(tracee) != SIGTRAP ||
        !find_mapping(tracee->pid, "[stack]", 0, &stack))
        return false;
    tracee->stack_end = stack.end;
    return !ptrace(PTRACE_SETOPTIONS, tracee->pid, NULL, PTRACE_O_EXITKILL | PTRACE_O_TRACEEXIT);
}

void tracee_fini(struct tracee *tracee)
{
    if (tracee->pid > 0) {
        kill(tracee->pid, SIGKILL);
        ptrace(PTRACE_DETACH, tracee->pid, NULL, NULL);
    }
    for (size_t i = 0; i < tracee->code.count; i++) {
        unwind_table_free(tracee->code.items[i].region.table);
        binary_free(tracee->code.items[i].binary);
    }
    vector_fini(&tracee->code);
}

int tracee_wait(struct tracee *tracee)
{
    int status;
    if (waitpid(tracee->pid, &status, 0) < 0 || !WIFSTOPPED(status)) {
        tracee->pid = 0;
        return 0;
    }
    return status >> 16 == PTRACE_EVENT_EXIT ? 0 : WSTOPSIG(status);
}

static bool read_registers(pid_t pid, struct unwind_regs *regs)
{
    static const char *const ORDER[] = {"r15", "r14",      "r13", "r12", "rbp",    "rbx", "r11",
                                        "r10", "r9",       "r8",  "rax", "rcx",    "rdx", "rsi",
                                        "rdi", "orig_rax", "rip", "cs",  "eflags", "rsp"};
    static const char *const ORDER_32[] = {"ebx", "ecx", "edx",    "esi", "edi", "ebp",
                                           "eax", "ds",  "es",     "fs",  "gs",  "orig_eax",
                                           "eip", "cs",  "eflags", "esp", "ss"};
    union {
        uint64_t wide[COUNT_OF(ORDER)];
        uint32_t narrow[COUNT_OF(ORDER_32)];
    } values;
    struct iovec got = {&values, sizeof values};
    if (ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &got))
        return false;
    bool is_32 = got.iov_len == sizeof values.narrow;
    *regs = (struct unwind_regs){.arch = is_32 ? ARCH_X86 : ARCH_X86_64};
    for (size_t i = 0; i < (is_32 ? COUNT_OF(ORDER_32) : COUNT_OF(ORDER)); i++)
        unwind_regs_set_named(regs, is_32 ? ORDER_32[i] : ORDER[i],
                              is_32 ? values.narrow[i] : values.wide[i]);
    return true;
}

bool tracee_copy_stack(struct tracee *tracee, pid_t tid, struct stack_copy *copy)
{
    if (!read_registers(tid, &copy->regs))
        return false;
    uint64_t start = unwind_regs_sp(&copy->regs) - UNWIND_RED_ZONE_BYTES;
    /* The stack of any other thread ends at its thread-local storage. */
    uint64_t end = tid == tracee->pid
                       ? tracee->stack_end
                       : (uint64_t)ptrace(PTRACE_PEEKUSER, tid, FS_BASE_OFFSET, NULL);
    size_t size = end - start;
    AUTO_FREE uint8_t *bytes = size <= LIMIT_STACK_BYTES ? malloc(size) : NULL;
    struct iovec here = {bytes, size}, there = {(void *)start, size};
    if (!bytes || process_vm_readv(tracee->pid, &here, 1, &there, 1, 0) != (ssize_t)size)
        return false;
    copy->stack = (struct stack_memory){start, TAKE(bytes), size};
    return true;
}

static const struct tracee_code *known_code(const struct tracee *tracee, uint64_t runtime_addr)
{
    for (size_t i = 0; i < tracee->code.count; i++) {
        const struct tracee_code *code = &tracee->code.items[i];
        if (runtime_addr >= code->region.start && runtime_addr < code->region.end)
            return code;
    }
    return NULL;
}

static struct tracee_code load_code(pid_t pid, const struct mapping *mapping)
{
    struct tracee_code code = {{mapping->start, mapping->end}};
    const struct mmap_event event = {mapping->start, mapping->end - mapping->start};
    if (strcmp(mapping->path, "[vdso]") == 0 && mapping->start <= UINT32_MAX)
        code.binary = binary_from_fd(vdso32_copy(pid, &event), VDSO32_PATH, -1, NULL, NULL);
    else if (strcmp(mapping->path, "[vdso]") == 0)
        code.binary = binary_own_vdso(NULL, NULL);
    else if (mapping->path[0] == '/')
        code.binary = binary_open(mapping->path, NULL, NULL);
    if (code.binary && binary_load_bias(code.binary, mapping->start, mapping->end - mapping->start,
                                        mapping->file_offset, &code.region.load_bias))
        code.region.table = dso_unwind_table_new(code.binary, NULL);
    return code;
}

static bool find_region(void *context, uint64_t runtime_addr, struct code_region *region)
{
    struct tracee *tracee = context;
    struct mapping mapping;
    if (!known_code(tracee, runtime_addr) &&
        (!find_mapping(tracee->pid, NULL, runtime_addr, &mapping) ||
         mapping.permissions[2] != 'x' ||
         !vector_push(&tracee->code, load_code(tracee->pid, &mapping))))
        return false;
    const struct tracee_code *code = known_code(tracee, runtime_addr);
    if (code)
        *region = code->region;
    return code;
}

struct unwind_space tracee_space(struct tracee *tracee)
{
    return (struct unwind_space){find_region, tracee, .version = 1};
}

const char *tracee_name(const struct tracee *tracee, uint64_t runtime_addr)
{
    const struct tracee_code *code = known_code(tracee, runtime_addr);
    if (!code || !code->binary)
        return "?";
    const struct symbols *symbols = binary_symbols(code->binary);
    const struct symbol *symbol = symbols_at(symbols, runtime_addr - code->region.load_bias);
    return symbol ? symbol_name(symbols, symbol) : "?";
}
