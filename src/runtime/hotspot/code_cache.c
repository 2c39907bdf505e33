#include "runtime/hotspot/code_cache.h"

#include "base/bsearch.h"
#include "base/numbers.h"

#define STUB_LIFE_NS (100 * NS_PER_MS)

void code_cache_fini(struct code_cache *cache)
{
    for (size_t i = 0; i < cache->blobs.count; i++)
        code_blob_free(cache->blobs.items[i].blob);
    vector_fini(&cache->blobs);
    cache->copied_bytes = 0;
}

bool code_cache_read_heaps(struct code_cache *cache, const struct vm *vm)
{
    uint64_t array = vm_get(vm, 0, VM_CODE_HEAPS), data = vm_get(vm, array, ARRAY_DATA);
    uint64_t count = vm_get(vm, array, ARRAY_LENGTH);
    cache->heap_count = MIN(count, MOST_CODE_HEAPS);
    for (size_t i = 0; i < cache->heap_count; i++) {
        uint64_t heap = vm_word(vm, data + i * sizeof(uint64_t));
        uint64_t memory = heap + vm_offset(vm, HEAP_MEMORY);
        cache->heaps[i] =
            (struct code_heap){vm_get(vm, memory, SPACE_START), vm_get(vm, memory, SPACE_END),
                               vm_get(vm, heap + vm_offset(vm, HEAP_SEGMENT_MAP), SPACE_START),
                               vm_get(vm, heap, HEAP_LOG2_SEGMENT) % 64};
    }
    return cache->heap_count;
}

static const struct code_heap *heap_of(const struct code_cache *cache, uint64_t address)
{
    for (size_t i = 0; i < cache->heap_count; i++)
        if (address >= cache->heaps[i].start && address < cache->heaps[i].end)
            return &cache->heaps[i];
    return NULL;
}

bool code_cache_contains(const struct code_cache *cache, uint64_t address)
{
    return heap_of(cache, address);
}

/* A heap's map has a byte for each segment, which says how far to go back towards the first of its
 * block. Gives 0 for free space. */
static uint64_t find_blob_start(const struct vm *vm, const struct code_heap *heap, uint64_t address)
{
    enum { FREE = 0xff, MOST_HOPS = 4096 };
    uint64_t segment = (address - heap->start) >> heap->log2_segment;
    for (unsigned hops = 0; hops < MOST_HOPS; hops++) {
        uint8_t back;
        if (!vm_read(vm, heap->segment_map + segment, &back, 1) || back == FREE || back > segment)
            return 0;
        if (!back)
            return heap->start + (segment << heap->log2_segment) + vm_offset(vm, SIZEOF_HEAP_BLOCK);
        segment -= back;
    }
    return 0;
}

/* The index of the first blob that ends after the address. */
static size_t index_at(const struct code_cache *cache, uint64_t address)
{
    return COUNT_LEADING(i, cache->blobs.count, cache->blobs.items[i].end <= address);
}

/* In place of those that it overlaps. There is room for it. */
static void insert(struct code_cache *cache, struct code_blob *blob)
{
    struct placed_blob *items = cache->blobs.items;
    size_t first = index_at(cache, blob->start), end = first;
    for (; end < cache->blobs.count && items[end].blob->start < blob->end; end++) {
        cache->copied_bytes -= code_blob_copied_bytes(items[end].blob);
        code_blob_free(items[end].blob);
    }
    memmove(items + first + 1, items + end, (cache->blobs.count - end) * sizeof *items);
    items[first] = (struct placed_blob){blob->end, blob};
    cache->blobs.count += first + 1 - end;
    cache->copied_bytes += code_blob_copied_bytes(blob);
}

static struct code_blob *refresh(struct code_cache *cache, struct jvm_view *jvm,
                                 const struct code_heap *heap, uint64_t address,
                                 struct code_blob *known)
{
    struct vm *vm = &jvm->vm;
    int64_t read_ns = jvm->code_epochs.checked_ns;
    uint64_t start = find_blob_start(vm, heap, address);
    bool is_same = known && known->start == start &&
                   code_blob_identity(vm, start, known->kind) == known->lifetime.identity;
    if (is_same && known->has_run) {
        known->lifetime.read_ns = read_ns;
        return known;
    }
    AUTO(code_blob) *blob = start ? code_blob_read(vm, start) : NULL;
    if (!epochs_check(&jvm->code_epochs, vm) || !blob || address >= blob->end ||
        address < blob->start)
        return known;
    if (!vector_reserve(&cache->blobs, cache->blobs.count + 1)) {
        vm->lacks_memory = true;
        return known;
    }
    blob->lifetime = lifetime_begin(&jvm->code_epochs, blob->lifetime.identity, read_ns);
    blob->copied_ns = read_ns;
    if (is_same && blob->lifetime.identity == known->lifetime.identity)
        blob->lifetime.since = known->lifetime.since;
    insert(cache, blob);
    return TAKE(blob);
}

/* The stubs of foreign calls are freed without a new epoch. */
static bool is_stale(const struct code_blob *blob, const struct jvm_view *jvm)
{
    return lifetime_is_stale(&blob->lifetime, &jvm->code_epochs, jvm->sample_ns) ||
           (!code_blob_is_nmethod(blob) && jvm->sample_ns - blob->lifetime.read_ns > STUB_LIFE_NS);
}

struct code_blob *code_cache_find(struct code_cache *cache, struct jvm_view *jvm, uint64_t address)
{
    const struct code_heap *heap = heap_of(cache, address);
    if (!heap)
        return NULL;
    size_t index = index_at(cache, address);
    struct code_blob *known = index < cache->blobs.count ? cache->blobs.items[index].blob : NULL;
    if (known && known->start > address)
        known = NULL;
    bool is_fresh = known && !is_stale(known, jvm);
    return is_fresh || jvm->code_epochs.has_exited ? known
                                                   : refresh(cache, jvm, heap, address, known);
}
