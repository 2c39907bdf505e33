/*
 * dumped_code records|held
 * Generates x86-64 code that has a frame and no frame pointer, and calls spin() through it. Its
 * jitdump has an unwinding record, or else is held back until the program ends.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

/* push %rbp; xor %ebp,%ebp; sub $32,%rsp; call *%rdi; add $32,%rsp; pop %rbp; ret */
static const char CODE[] = "\x55\x31\xed\x48\x83\xec\x20\xff\xd7\x48\x83\xc4\x20\x5d\xc3";

/* A CIE; then an FDE for the 16 bytes before the section, whose CFA is 16 and then 48 bytes up. */
static const char EH_FRAME[] = "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
                               "\x18\0\0\0\x1c\0\0\0\xd0\xff\xff\xff\x10\0\0\0\0"
                               "\x41\x0e\x10\x86\2\x46\x0e\x30\0\0\0\0\0\0";

static void put_record(FILE *dump, uint32_t kind, const uint64_t *words, size_t word_count,
                       const void *bytes, size_t size)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const uint64_t header[] = {(16 + word_count * 8 + size) << 32 | kind,
                               now.tv_sec * 1000000000ULL + now.tv_nsec};
    fwrite(header, 1, sizeof header, dump);
    fwrite(words, 8, word_count, dump);
    fwrite(bytes, 1, size, dump);
}

int main(int count, char **arguments)
{
    char path[64], named[32] = "made.up";
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    FILE *dump = fopen(path, "w+");
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (count != 2 || !dump || code == MAP_FAILED ||
        mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        return 1;
    memcpy(code, CODE, sizeof CODE);
    memcpy(named + 8, CODE, sizeof CODE);
    const uint32_t header[10] = {0x4a695444, 1, 40, 62, 0, getpid()};
    const uint64_t ids = (uint64_t)getpid() << 32 | getpid(), address = (uintptr_t)code;
    fwrite(header, 1, sizeof header, dump);
    put_record(dump, 4, (uint64_t[]){sizeof EH_FRAME, 0, 0}, 3, EH_FRAME, sizeof EH_FRAME);
    put_record(dump, 0, (uint64_t[]){ids, address, address, sizeof CODE, 1}, 5, named,
               8 + sizeof CODE);
    if (strcmp(arguments[1], "records") == 0)
        fflush(dump);
    ((void (*)(void (*)(void)))code)(spin);
    return fclose(dump) != 0;
}
