/* What the library exports. A call that is not sampled ends in a jump to the original. */
#include "base/numbers.h"
#include "preload/byte_sampler.h"
#include "preload/originals.h"

/* Under a name of its own in C, so that no header's declaration of it is in the way. */
#define HOOK(type, name, ...)                                                            \
    __attribute__((visibility("default"))) type hook_##name(__VA_ARGS__) __asm__(#name); \
    type hook_##name(__VA_ARGS__)

#define SLOW_PATH static __attribute__((noinline))

/* A hook tail-calls its slow path, so both have the same return address. */
#define CALLER __builtin_return_address(0)

ALWAYS_INLINE void *call(enum hooked function, uintptr_t first, uintptr_t second, uintptr_t third)
{
    return ((original_function *)originals.functions[function])(first, second, third);
}

ALWAYS_INLINE bool calls_other_hook(enum hooked function)
{
    return function >= HOOK_strdup && originals.calls_other_hook[function];
}

/* Allocating. A thread's first call takes the slow path, which finds the originals. */

SLOW_PATH void *allocate_sampled(uintptr_t first, uintptr_t second, uintptr_t third,
                                 enum hooked function, size_t size)
{
    originals_find();
    void *block = call(function, first, second, third);
    if (!calls_other_hook(function))
        sampler_note_allocation(block, size, CALLER);
    return block;
}

ALWAYS_INLINE void *allocate(enum hooked function, size_t size, uintptr_t first, uintptr_t second,
                             uintptr_t third)
{
    if (calls_other_hook(function) || sampler_passes(size))
        return call(function, first, second, third);
    return allocate_sampled(first, second, third, function, size);
}

#define TAKES_SIZE_FIRST(name)                                         \
    HOOK(void *, name, size_t size, uintptr_t second, uintptr_t third) \
    {                                                                  \
        return allocate(HOOK_##name, size, size, second, third);       \
    }

TAKES_SIZE_FIRST(malloc)
TAKES_SIZE_FIRST(valloc)
TAKES_SIZE_FIRST(pvalloc)
OPERATORS_NEW(TAKES_SIZE_FIRST)

HOOK(void *, calloc, size_t count, size_t size)
{
    return allocate(HOOK_calloc, count * size, count, size, 0);
}

HOOK(void *, aligned_alloc, size_t alignment, size_t size)
{
    return allocate(HOOK_aligned_alloc, size, alignment, size, 0);
}

HOOK(void *, memalign, size_t alignment, size_t size)
{
    return allocate(HOOK_memalign, size, alignment, size, 0);
}

HOOK(int, posix_memalign, void **block, size_t alignment, size_t size)
{
    int (*function)(void **, size_t, size_t) = original(HOOK_posix_memalign);
    if (sampler_passes(size))
        return function(block, alignment, size);
    int code = function(block, alignment, size);
    sampler_note_allocation(code ? NULL : *block, size, CALLER);
    return code;
}

ALWAYS_INLINE void *duplicate(enum hooked function, const char *text, size_t longest)
{
    size_t length = 0;
    while (!calls_other_hook(function) && length < longest && text[length])
        length++;
    return allocate(function, length + 1, (uintptr_t)text, longest, 0);
}

HOOK(void *, strdup, const char *text)
{
    return duplicate(HOOK_strdup, text, SIZE_MAX);
}

HOOK(void *, strndup, const char *text, size_t longest)
{
    return duplicate(HOOK_strndup, text, longest);
}

/* Freeing. */

SLOW_PATH void free_slowly(void *block, uintptr_t second, uintptr_t third, enum hooked function)
{
    originals_find();
    if (!calls_other_hook(function) && is_marked(block))
        sampler_end_release(sampler_begin_free(block), true);
    call(function, (uintptr_t)block, second, third);
}

#define FREES(name)                                                  \
    HOOK(void, name, void *block, uintptr_t second, uintptr_t third) \
    {                                                                \
        if (!originals.functions[HOOK_##name] ||                     \
            (!calls_other_hook(HOOK_##name) && is_marked(block)))    \
            free_slowly(block, second, third, HOOK_##name);          \
        else                                                         \
            call(HOOK_##name, (uintptr_t)block, second, third);      \
    }

FREES(free)
OTHER_FREES(FREES)

/* Resizing is a free and an allocation. */

SLOW_PATH void *resize_marked(void *block, uintptr_t second, uintptr_t third, enum hooked function,
                              size_t size)
{
    struct heap_record *release = sampler_begin_free(block);
    void *resized = call(function, (uintptr_t)block, second, third);
    sampler_end_release(release, resized || !size);
    if (!sampler_passes(size))
        sampler_note_allocation(resized, size, CALLER);
    return resized;
}

ALWAYS_INLINE void *resize(enum hooked function, size_t size, void *block, uintptr_t second,
                           uintptr_t third)
{
    if (!calls_other_hook(function) && is_marked(block))
        return resize_marked(block, second, third, function, size);
    return allocate(function, size, (uintptr_t)block, second, third);
}

HOOK(void *, realloc, void *block, size_t size)
{
    return resize(HOOK_realloc, size, block, size, 0);
}

HOOK(void *, reallocarray, void *block, size_t count, size_t size)
{
    size_t bytes;
    return resize(HOOK_reallocarray, __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes,
                  block, count, size);
}

/* Mappings. The allocator's own would count its blocks twice. The start of one that is anonymous
 * memory is marked, whatever its size, for mremap() may make it large. */

ALWAYS_INLINE void note_mapping(void *start, size_t size)
{
    if (start != MAP_FAILED && mark_block(start) && size >= HEAP_SMALLEST_MAPPING)
        sampler_note_mapping(start, size, CALLER);
}

static struct heap_record *begin_unmapping(void *start, size_t size)
{
    if (is_marked(start))
        unmark_block(start);
    return sampler_begin_unmapping(start, size);
}

HOOK(void *, mmap, void *place, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *(*function)(void *, size_t, int, int, int, off_t) = original(HOOK_mmap);
    if (module_holds(&originals.allocator, CALLER))
        return function(place, size, protection, flags, fd, offset);
    struct heap_record *release = flags & MAP_FIXED ? begin_unmapping(place, size) : NULL;
    void *start = function(place, size, protection, flags, fd, offset);
    sampler_end_release(release, start != MAP_FAILED);
    if (flags & MAP_ANONYMOUS && protection & PROT_WRITE)
        note_mapping(start, size);
    return start;
}

__attribute__((visibility("default"),
               alias("mmap"))) __typeof__(hook_mmap) hook_mmap64 __asm__("mmap64");

HOOK(void *, mremap, void *old, size_t old_size, size_t size, int flags, void *place)
{
    void *(*function)(void *, size_t, size_t, int, ...) = original(HOOK_mremap);
    if (module_holds(&originals.allocator, CALLER))
        return function(old, old_size, size, flags, place);
    bool is_followed = is_marked(old);
    struct heap_record *release = begin_unmapping(old, old_size);
    void *start = function(old, old_size, size, flags, place);
    sampler_end_release(release, start != MAP_FAILED);
    if (is_followed && start == MAP_FAILED)
        mark_block(old);
    else if (is_followed)
        note_mapping(start, size);
    return start;
}

HOOK(int, munmap, void *start, size_t size)
{
    int (*function)(void *, size_t) = original(HOOK_munmap);
    if (module_holds(&originals.allocator, CALLER))
        return function(start, size);
    struct heap_record *release = begin_unmapping(start, size);
    int result = function(start, size);
    sampler_end_release(release, result == 0);
    return result;
}
