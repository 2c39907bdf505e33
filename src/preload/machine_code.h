/* The library's few instructions of its own. It makes system calls itself: the C library's wrappers
 * set errno, act on cancellation, and may be hooked by the program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "preload/heap_protocol.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#if defined(__x86_64__)

ALWAYS_INLINE long system_call(long number, const long arguments[6])
{
    register long r10 __asm__("r10") = arguments[3];
    register long r8 __asm__("r8") = arguments[4];
    register long r9 __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(r10), "r"(r8),
                       "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

ALWAYS_INLINE void save_registers(struct heap_copy *copy)
{
    __asm__ volatile("lea 0(%%rip), %%rax; mov %%rax, (%1); mov %%rsp, 8(%1);"
                     "mov %%rbp, 16(%1); mov %%rbx, 24(%1); mov %%r12, 32(%1);"
                     "mov %%r13, 40(%1); mov %%r14, 48(%1); mov %%r15, 56(%1)"
                     : "=m"(copy->registers)
                     : "r"(copy->registers)
                     : "rax");
}

enum { SAVED_FP = 2 };
#define CODE_ADDRESS_BITS (~0UL)
#define VDSO_CLOCK "__vdso_clock_gettime"

#elif defined(__aarch64__)

ALWAYS_INLINE long system_call(long number, const long arguments[6])
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = arguments[0];
    register long x1 __asm__("x1") = arguments[1];
    register long x2 __asm__("x2") = arguments[2];
    register long x3 __asm__("x3") = arguments[3];
    register long x4 __asm__("x4") = arguments[4];
    register long x5 __asm__("x5") = arguments[5];
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

ALWAYS_INLINE void save_registers(struct heap_copy *copy)
{
    __asm__ volatile("adr x9, .; mov x10, sp; stp x9, x10, [%1]; stp x19, x20, [%1, 16];"
                     "stp x21, x22, [%1, 32]; stp x23, x24, [%1, 48]; stp x25, x26, [%1, 64];"
                     "stp x27, x28, [%1, 80]; stp x29, x30, [%1, 96]"
                     : "=m"(copy->registers)
                     : "r"(copy->registers)
                     : "x9", "x10");
}

enum { SAVED_FP = 12 };
#define CODE_ADDRESS_BITS (~0UL >> 16) /* the rest may be a signature */
#define VDSO_CLOCK "__kernel_clock_gettime"

#endif

/* A failure gives the negated errno. */
#define SYSTEM_CALL(name, ...) system_call(SYS_##name, (const long[6]){__VA_ARGS__})

/* Zeros, which take memory only once they are written; or NULL. */
static inline void *map_zeros(unsigned long size)
{
    long address = SYSTEM_CALL(mmap, 0, (long)size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (address < 0)
        return NULL;
    SYSTEM_CALL(madvise, address, (long)size, MADV_NOHUGEPAGE);
    return (void *)address;
}

enum { SMALLEST_PAGE_BYTES = 4096 };

/* Has the kernel copy, which stops where the memory ends. Gives the number of bytes. */
static inline size_t read_own_memory(void *to, size_t size, unsigned long address)
{
    const struct iovec here = {to, size}, there = {(void *)address, size};
    long done =
        SYSTEM_CALL(process_vm_readv, SYSTEM_CALL(gettid, 0), (long)&here, 1, (long)&there, 1);
    return done < 0 ? 0 : (size_t)done;
}
