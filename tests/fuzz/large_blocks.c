/*
 * The linker puts these in the place of the allocator's functions. ASan maps each large block
 * anew, and the page faults would take most of the fuzzer's time. So a freed one is kept, poisoned,
 * for the next request of its size.
 */
#include <sanitizer/allocator_interface.h>
#include <sanitizer/asan_interface.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "support/c/unit.h"

__typeof__(malloc) own_malloc __asm__("__wrap_malloc"), asan_malloc __asm__("__real_malloc");
__typeof__(calloc) own_calloc __asm__("__wrap_calloc"), asan_calloc __asm__("__real_calloc");
__typeof__(free) own_free __asm__("__wrap_free"), asan_free __asm__("__real_free");
__typeof__(reallocarray) own_resize __asm__("__wrap_reallocarray"), asan_resize
    __asm__("__real_reallocarray");

enum { SMALLEST_BYTES = 100 * KIB, LARGEST_BYTES = 8 * MIB, SLOTS = 32 };

static void *_Atomic kept[SLOTS];
static _Atomic size_t next_slot;

static bool is_large(size_t size)
{
    return size >= SMALLEST_BYTES && size <= LARGEST_BYTES;
}

static void keep(void *block)
{
    asan_free(atomic_exchange(&kept[next_slot++ % SLOTS], block));
}

static void *reuse(size_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || !is_large(size))
        return NULL;
    for (size_t i = 0; i < SLOTS; i++) {
        void *block = atomic_exchange(&kept[i], NULL);
        if (block && __sanitizer_get_allocated_size(block) == size) {
            __asan_unpoison_memory_region(block, size);
            return block;
        }
        asan_free(atomic_exchange(&kept[i], block));
    }
    return NULL;
}

void *own_malloc(size_t size)
{
    void *block = reuse(1, size);
    return block ? block : asan_malloc(size);
}

void *own_calloc(size_t count, size_t item_size)
{
    void *block = reuse(count, item_size);
    return block ? memset(block, 0, count * item_size) : asan_calloc(count, item_size);
}

void own_free(void *block)
{
    size_t size = __sanitizer_get_allocated_size(block);
    if (!is_large(size)) {
        asan_free(block);
        return;
    }
    require(!__asan_address_is_poisoned(block)); /* or else it is freed twice */
    __asan_poison_memory_region(block, size);
    keep(block);
}

void *own_resize(void *old, size_t count, size_t item_size)
{
    void *block = reuse(count, item_size);
    if (!block && !(block = asan_resize(NULL, count, item_size)))
        return NULL;
    if (old)
        memcpy(block, old, MIN(__sanitizer_get_allocated_size(old), count * item_size));
    own_free(old);
    return block;
}
