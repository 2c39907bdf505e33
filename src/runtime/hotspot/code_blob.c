#include "runtime/hotspot/code_blob.h"

#include <fnmatch.h>

#include "base/numbers.h"

enum { HEADER_BYTES = 448, MOST_BLOB_BYTES = 16 * MIB, MOST_FRAME_WORDS = 128 * KIB };

static const struct {
    const char *glob;
    enum blob_kind kind;
} KINDS[] = {
    {"nmethod", BLOB_COMPILED},
    {"native nmethod", BLOB_JNI},
    {"Interpreter", BLOB_INTERPRETER},
    {"vtable chunks", BLOB_TRAMPOLINE},
    {"InlineCacheBuffer", BLOB_TRAMPOLINE},
    {"I2C/C2I adapters", BLOB_ADAPTER},
    {"MethodHandles adapters", BLOB_ADAPTER},
    {"DeoptimizationBlob", BLOB_DEOPTIMIZER},
    {"UncommonTrapBlob", BLOB_DEOPTIMIZER},
    {"StubRoutines*continuation*", BLOB_CONTINUATIONS},
    {"*slow_subtype_check*", BLOB_SUBTYPE_CHECK},
    {"upcall_stub*", BLOB_UPCALL},
};

void code_blob_free(struct code_blob *blob)
{
    if (!blob)
        return;
    for (size_t i = 0; i < COUNT_OF(blob->copies); i++)
        buffer_fini(&blob->copies[i]);
    map_fini(&blob->sites);
    free(blob);
}

size_t code_blob_copied_bytes(const struct code_blob *blob)
{
    return blob->copies[0].size + blob->copies[1].size + blob->copies[2].size;
}

static enum blob_kind kind_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (fnmatch(KINDS[i].glob, name, 0) == 0)
            return KINDS[i].kind;
    return BLOB_STUBS;
}

/* Each compilation has a number of its own. Other blobs may have code in its place. */
static uint64_t identity_of(const struct vm *vm, struct cursor header, enum blob_kind kind)
{
    bool is_nmethod = kind == BLOB_COMPILED || kind == BLOB_JNI;
    const uint64_t parts[] = {vm_get_from_copy(vm, header, BLOB_NAME),
                              vm_get_from_copy(vm, header, BLOB_SIZE),
                              is_nmethod ? vm_get_from_copy(vm, header, NMETHOD_COMPILE_ID) : 0};
    return hash_bytes(parts, sizeof parts);
}

uint64_t code_blob_identity(const struct vm *vm, uint64_t start, enum blob_kind kind)
{
    uint8_t bytes[HEADER_BYTES];
    uint64_t block = start - vm_offset(vm, SIZEOF_HEAP_BLOCK);
    if (!vm_read(vm, block, bytes, sizeof bytes))
        return 0;
    struct cursor header = cursor_over(bytes, sizeof bytes);
    bool is_used = vm_get_from_copy(vm, header, BLOCK_IS_USED);
    cursor_skip(&header, start - block);
    return is_used ? identity_of(vm, header, kind) : 0;
}

/* It has failed if the memory cannot be had. */
static struct cursor copy(struct vm *vm, struct buffer *to, uint64_t address, uint64_t size)
{
    struct cursor copied = cursor_over(NULL, 0);
    if (!size)
        return copied;
    uint8_t *room = size <= MOST_BLOB_BYTES ? buffer_reserve(to, size) : NULL;
    vm->lacks_memory |= to->failed;
    copied.failed = !room || !vm_read(vm, address, room, size);
    return copied.failed ? copied : cursor_over(room, to->size = size);
}

static struct cursor part(struct cursor whole, uint64_t start, uint64_t end)
{
    cursor_skip(&whole, start);
    struct cursor slice = cursor_slice(&whole, end - start);
    slice.failed = whole.failed;
    return slice;
}

/* From the blob's start. Later releases have offsets where earlier ones have addresses. */
static uint64_t place(const struct vm *vm, const struct code_blob *blob, struct cursor whole,
                      enum vm_field field)
{
    uint64_t value = vm_get_from_copy(vm, whole, field);
    return vm->fields[field].size == sizeof(uint64_t) ? value - blob->start : value;
}

static void find_own_tables(const struct vm *vm, struct code_blob *blob, struct cursor whole)
{
    uint64_t scopes = place(vm, blob, whole, NMETHOD_SCOPES);
    uint64_t pc_descs = place(vm, blob, whole, NMETHOD_PC_DESCS);
    blob->metadata = part(whole, place(vm, blob, whole, NMETHOD_METADATA), scopes);
    blob->scopes = part(whole, scopes, pc_descs);
    blob->pc_descs = part(whole, pc_descs, place(vm, blob, whole, NMETHOD_DEPENDENCIES));
}

static void read_side_tables(struct vm *vm, struct code_blob *blob, struct cursor whole)
{
    struct cursor fixed =
        copy(vm, &blob->copies[1], vm_get_from_copy(vm, whole, NMETHOD_IMMUTABLE_DATA),
             vm_get_from_copy(vm, whole, NMETHOD_IMMUTABLE_SIZE));
    uint64_t scopes = vm_get_from_copy(vm, whole, NMETHOD_SCOPES);
    blob->pc_descs = part(fixed, vm_get_from_copy(vm, whole, NMETHOD_PC_DESCS), scopes);
    blob->scopes = part(fixed, scopes, cursor_left(&fixed));
    uint64_t skipped = vm_get_from_copy(vm, whole, BLOB_RELOCATION_SIZE);
    blob->metadata =
        copy(vm, &blob->copies[2], vm_get_from_copy(vm, whole, BLOB_MUTABLE_DATA) + skipped,
             vm_get_from_copy(vm, whole, BLOB_MUTABLE_SIZE) - skipped);
}

static bool read_nmethod(struct vm *vm, struct code_blob *blob, struct cursor whole)
{
    bool has_side_tables = vm->release->has_side_tables;
    blob->method = vm_get_from_copy(vm, whole, NMETHOD_METHOD);
    blob->verified_entry = (has_side_tables ? blob->code_start : blob->start) +
                           place(vm, blob, whole, NMETHOD_VERIFIED_ENTRY);

    if (blob->kind == BLOB_JNI)
        return true;
    blob->stubs_start = blob->start + place(vm, blob, whole, NMETHOD_STUBS);
    blob->deopt_handlers[0] = blob->start + place(vm, blob, whole, NMETHOD_DEOPT_HANDLER);
    blob->deopt_handlers[1] = blob->start + place(vm, blob, whole, NMETHOD_DEOPT_MH_HANDLER);
    blob->original_pc_slot = vm_get_from_copy(vm, whole, NMETHOD_ORIGINAL_PC);
    if (has_side_tables)
        read_side_tables(vm, blob, whole);
    else
        find_own_tables(vm, blob, whole);
    return blob->frame_bytes && !blob->pc_descs.failed && !blob->scopes.failed &&
           !blob->metadata.failed;
}

struct code_blob *code_blob_read(struct vm *vm, uint64_t start)
{
    if (!vm_get(vm, start - vm_offset(vm, SIZEOF_HEAP_BLOCK), BLOCK_IS_USED))
        return NULL;
    AUTO(code_blob) *blob = calloc(1, sizeof *blob);
    vm->lacks_memory |= !blob;
    if (!blob)
        return NULL;
    struct cursor whole = copy(vm, &blob->copies[0], start, vm_get(vm, start, BLOB_SIZE));
    blob->start = start;
    blob->end = start + cursor_left(&whole);
    blob->name = vm_text_at(vm, vm_get_from_copy(vm, whole, BLOB_NAME));
    blob->kind = kind_named(blob->name.text);
    blob->lifetime.identity = identity_of(vm, whole, blob->kind);
    uint64_t frame_words = vm_get_from_copy(vm, whole, BLOB_FRAME_WORDS);
    blob->frame_bytes = frame_words < MOST_FRAME_WORDS ? frame_words * sizeof(uint64_t) : 0;
    uint64_t code = place(vm, blob, whole, BLOB_CODE);
    blob->code_start = blob->verified_entry = start + code;
    blob->frame_complete =
        blob->code_start + (int16_t)vm_get_from_copy(vm, whole, BLOB_FRAME_COMPLETE);
    blob->code = part(whole, code, vm_get_from_copy(vm, whole, BLOB_DATA));
    bool is_sound = *blob->name.text && cursor_left(&blob->code) &&
                    (!code_blob_is_nmethod(blob) || read_nmethod(vm, blob, whole));
    return is_sound ? TAKE(blob) : NULL;
}

uint64_t code_blob_search(const struct code_blob *blob, uint64_t from, uint64_t to,
                          struct code_pattern pattern)
{
    struct cursor code = blob->code;
    from = MAX(from, blob->code_start);
    cursor_skip(&code, from - blob->code_start);
    if (to <= from || code.failed)
        return 0;
    size_t size = MIN(MIN(to - from, MOST_BLOB_BYTES) + pattern.size - 1, cursor_left(&code));
    const uint8_t *found = memmem(code.next, size, pattern.bytes, pattern.size);
    return found ? from + (found - code.next) : 0;
}
