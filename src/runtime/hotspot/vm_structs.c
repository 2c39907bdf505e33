#include "runtime/hotspot/vm_structs.h"

#include "base/hash.h"
#include "base/numbers.h"
#include "base/text.h"
#include "process/proc_access.h"

const char *const VM_SYMBOL_NAMES[VM_SYMBOL_COUNT] = {
    [VM_STRUCTS] = "gHotSpotVMStructs",
    [VM_TYPES] = "gHotSpotVMTypes",
    [VM_GC_EPOCH] = "_ZN9CodeCache9_gc_epochE",
    [VM_SWEEPS] = "_ZN14NMethodSweeper11_traversalsE",
    [VM_UNLOADED_CLASSES] = "_ZN19ClassLoadingService23_classes_unloaded_countE",
    [VM_STUB_LIST] = "_ZN12StubCodeDesc5_listE",
    [VM_DEBUG_NON_SAFEPOINTS] = "DebugNonSafepoints",
};

static const struct vm_release RELEASES[] = {
    {11, .has_sweeper = true},
    {17, .has_sweeper = true},
    {21, .unused_bytes = 1},
    {25, .unused_bytes = 1, .has_side_tables = true},
};

/* Without a name, a row stands for the size of its type. */
static const struct field_row {
    enum vm_field field;
    const char *type, *name;
    uint8_t size;
    uint8_t first_release, last_release; /* 0 is no bound */
} ROWS[] = {
    {VM_MAJOR_VERSION, "Abstract_VM_Version", "_vm_major_version", 4},
    {VM_CODE_HEAPS, "CodeCache", "_heaps", 8},
    {VM_INTERPRETER_CODE, "AbstractInterpreter", "_code", 8},
    {VM_CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address", 8},

    {ARRAY_LENGTH, "GenericGrowableArray", "_len", 4, 11, 11},
    {ARRAY_LENGTH, "GrowableArrayBase", "_len", 4, 17},
    {ARRAY_DATA, "GrowableArray<int>", "_data", 8},
    {HEAP_MEMORY, "CodeHeap", "_memory", 8},
    {HEAP_SEGMENT_MAP, "CodeHeap", "_segmap", 8},
    {HEAP_LOG2_SEGMENT, "CodeHeap", "_log2_segment_size", 4},
    {SPACE_START, "VirtualSpace", "_low_boundary", 8},
    {SPACE_END, "VirtualSpace", "_high_boundary", 8},
    {BLOCK_IS_USED, "HeapBlock::Header", "_used", 1},
    {QUEUE_BUFFER, "StubQueue", "_stub_buffer", 8},
    {QUEUE_END, "StubQueue", "_queue_end", 4},
    {CODELET_SIZE, "InterpreterCodelet", "_size", 4},
    {CODELET_DESCRIPTION, "InterpreterCodelet", "_description", 8},

    {BLOB_NAME, "CodeBlob", "_name", 8},
    {BLOB_SIZE, "CodeBlob", "_size", 4},
    {BLOB_FRAME_WORDS, "CodeBlob", "_frame_size", 4},
    {BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset", 2},
    {BLOB_CODE, "CodeBlob", "_code_begin", 8, 11, 21},
    {BLOB_CODE, "CodeBlob", "_code_offset", 4, 25},
    {BLOB_DATA, "CodeBlob", "_data_offset", 4},
    {BLOB_MUTABLE_DATA, "CodeBlob", "_mutable_data", 8, 25},
    {BLOB_MUTABLE_SIZE, "CodeBlob", "_mutable_data_size", 4, 25},
    {BLOB_RELOCATION_SIZE, "CodeBlob", "_relocation_size", 4, 25},
    {NMETHOD_METHOD, "CompiledMethod", "_method", 8, 11, 21},
    {NMETHOD_METHOD, "nmethod", "_method", 8, 25},
    {NMETHOD_COMPILE_ID, "nmethod", "_compile_id", 4},
    {NMETHOD_VERIFIED_ENTRY, "nmethod", "_verified_entry_point", 8, 11, 21},
    {NMETHOD_VERIFIED_ENTRY, "nmethod", "_verified_entry_offset", 2, 25},
    {NMETHOD_STUBS, "nmethod", "_stub_offset", 4},
    {NMETHOD_DEOPT_HANDLER, "CompiledMethod", "_deopt_handler_begin", 8, 11, 21},
    {NMETHOD_DEOPT_HANDLER, "nmethod", "_deopt_handler_offset", 4, 25},
    {NMETHOD_DEOPT_MH_HANDLER, "CompiledMethod", "_deopt_mh_handler_begin", 8, 11, 21},
    {NMETHOD_DEOPT_MH_HANDLER, "nmethod", "_deopt_mh_handler_offset", 4, 25},
    {NMETHOD_ORIGINAL_PC, "nmethod", "_orig_pc_offset", 4},
    {NMETHOD_METADATA, "nmethod", "_metadata_offset", 4, 11, 21},
    {NMETHOD_SCOPES, "CompiledMethod", "_scopes_data_begin", 8, 11, 21},
    {NMETHOD_SCOPES, "nmethod", "_scopes_data_offset", 4, 25},
    {NMETHOD_PC_DESCS, "nmethod", "_scopes_pcs_offset", 4},
    {NMETHOD_DEPENDENCIES, "nmethod", "_dependencies_offset", 4, 11, 21},
    {NMETHOD_IMMUTABLE_DATA, "nmethod", "_immutable_data", 8, 25},
    {NMETHOD_IMMUTABLE_SIZE, "nmethod", "_immutable_data_size", 4, 25},
    {PC_DESC_OFFSET, "PcDesc", "_pc_offset", 4},
    {PC_DESC_SCOPE, "PcDesc", "_scope_decode_offset", 4},

    {METHOD_CONST, "Method", "_constMethod", 8},
    {CONST_POOL, "ConstMethod", "_constants", 8},
    {CONST_WORDS, "ConstMethod", "_constMethod_size", 4},
    {CONST_FLAGS, "ConstMethod", "_flags", 2, 11, 17},
    {CONST_FLAGS, "ConstMethod", "_flags._flags", 4, 21},
    {CONST_CODE_SIZE, "ConstMethod", "_code_size", 2},
    {CONST_NAME, "ConstMethod", "_name_index", 2},
    {CONST_SIGNATURE, "ConstMethod", "_signature_index", 2},
    {POOL_HOLDER, "ConstantPool", "_pool_holder", 8},
    {POOL_LENGTH, "ConstantPool", "_length", 4},
    {POOL_SOURCE_FILE, "ConstantPool", "_source_file_name_index", 2, 17},
    {KLASS_SOURCE_FILE, "InstanceKlass", "_source_file_name_index", 2, 11, 11},
    {KLASS_NAME, "Klass", "_name", 8},
    {KLASS_BEFORE_SERIAL, "Klass", "_access_flags", 4, 11, 21},
    {KLASS_BEFORE_SERIAL, "Klass", "_vtable_len", 4, 25},
    {SYMBOL_LENGTH, "Symbol", "_length", 2},
    {SYMBOL_BODY, "Symbol", "_body", 1},

    {SIZEOF_HEAP_BLOCK, "HeapBlock"},
    {SIZEOF_PC_DESC, "PcDesc"},
    {SIZEOF_CONST_METHOD, "ConstMethod"},
    {SIZEOF_POOL, "ConstantPool"},
};

/* The entries of the two tables, each of which ends in one without a type. */
struct struct_entry {
    uint64_t type, name, declared_as;
    int32_t is_static;
    uint64_t offset, address;
};

struct type_entry {
    uint64_t type, superclass;
    int32_t traits[3];
    uint64_t size;
};

enum { MOST_ENTRIES = 8192, LARGEST_OFFSET = 4096 };

/* For each of ROWS. */
struct findings {
    bool is_found[COUNT_OF(ROWS)];
    uint64_t offsets[COUNT_OF(ROWS)];
};

void vm_invalidate_cache(const struct vm *vm)
{
    memset(vm->blocks->ends, 0, sizeof vm->blocks->ends);
}

static const uint8_t *block_at(const struct vm *vm, uint64_t start)
{
    size_t slot = hash_mix(0, start) % VM_BLOCKS;
    uint64_t *end = &vm->blocks->ends[slot];
    uint8_t *bytes = vm->blocks->bytes[slot];
    if (*end != start + VM_BLOCK_BYTES)
        *end = proc_read_memory(vm->pid, start, bytes, VM_BLOCK_BYTES) ? start + VM_BLOCK_BYTES : 0;
    return *end ? bytes : NULL;
}

bool vm_read(const struct vm *vm, uint64_t address, void *to, size_t size)
{
    if (size > VM_BLOCK_BYTES)
        return proc_read_memory(vm->pid, address, to, size);
    for (size_t done = 0, part; done < size; done += part) {
        size_t offset = (address + done) % VM_BLOCK_BYTES;
        const uint8_t *block = block_at(vm, address + done - offset);
        if (!block)
            return false;
        part = MIN(size - done, VM_BLOCK_BYTES - offset);
        memcpy((uint8_t *)to + done, block + offset, part);
    }
    return true;
}

static uint64_t read_number(const struct vm *vm, uint64_t address, unsigned size)
{
    uint64_t number = 0;
    return vm_read(vm, address, &number, size) ? le64toh(number) : 0;
}

uint64_t vm_word(const struct vm *vm, uint64_t address)
{
    return read_number(vm, address, sizeof(uint64_t));
}

uint64_t vm_get(const struct vm *vm, uint64_t object, enum vm_field field)
{
    return read_number(vm, object + vm_offset(vm, field), vm->fields[field].size);
}

uint64_t vm_get_from_copy(const struct vm *vm, struct cursor object, enum vm_field field)
{
    cursor_skip(&object, vm_offset(vm, field));
    return cursor_uint(&object, vm->fields[field].size);
}

struct vm_text vm_text_at(const struct vm *vm, uint64_t address)
{
    struct vm_text read = {""};
    return vm_read(vm, address, read.text, sizeof read.text - 1) ? read : (struct vm_text){""};
}

/* Base 64, lowest digit first. A byte of the top 64 values says that another follows. */
uint32_t vm_compressed_number(const struct vm *vm, struct cursor *in)
{
    enum { MOST_BYTES = 5, DIGIT_BITS = 6, LEAST_CONTINUED = 192 };
    uint32_t number = 0, byte = LEAST_CONTINUED;
    for (unsigned i = 0; i < MOST_BYTES && byte >= LEAST_CONTINUED; i++) {
        byte = cursor_u8(in);
        number += (byte - vm->release->unused_bytes) << i * DIGIT_BITS;
    }
    return number;
}

static void note(struct findings *findings, const char *type, const char *name, uint64_t offset)
{
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        if (text_equal(ROWS[i].type, type) && text_equal(ROWS[i].name ? ROWS[i].name : "", name)) {
            findings->is_found[i] = true;
            findings->offsets[i] = offset;
        }
    }
}

static bool read_entry(const struct vm *vm, uint64_t table, size_t index, void *to, size_t size)
{
    return index < MOST_ENTRIES && vm_read(vm, table + index * size, to, size);
}

static void find_fields(const struct vm *vm, struct findings *findings)
{
    uint64_t table = vm_word(vm, vm->symbols[VM_STRUCTS]);
    struct struct_entry entry;
    for (size_t i = 0; read_entry(vm, table, i, &entry, sizeof entry) && entry.type; i++)
        if (entry.is_static || entry.offset < LARGEST_OFFSET)
            note(findings, vm_text_at(vm, entry.type).text, vm_text_at(vm, entry.name).text,
                 entry.is_static ? entry.address : entry.offset);
}

static void find_sizes(const struct vm *vm, struct findings *findings)
{
    uint64_t table = vm_word(vm, vm->symbols[VM_TYPES]);
    struct type_entry entry;
    for (size_t i = 0; read_entry(vm, table, i, &entry, sizeof entry) && entry.type; i++)
        if (entry.size && entry.size < LARGEST_OFFSET)
            note(findings, vm_text_at(vm, entry.type).text, "", entry.size);
}

static bool adopt(struct vm *vm, const struct findings *findings, struct error *err)
{
    unsigned major = vm->release->major;
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        const struct field_row *row = &ROWS[i];
        if (major < row->first_release || (row->last_release && major > row->last_release))
            continue;
        if (!findings->is_found[i])
            return fail(err, "this build of HotSpot %u does not describe %s::%s", major, row->type,
                        row->name ? row->name : "sizeof");
        vm->fields[row->field].offset = findings->offsets[i];
        vm->fields[row->field].size = row->size;
    }
    return true;
}

bool vm_read_layout(struct vm *vm, struct error *err)
{
    struct findings findings = {0};
    find_fields(vm, &findings);
    find_sizes(vm, &findings);
    _Static_assert(VM_MAJOR_VERSION == 0, "its row is the first");
    unsigned major = read_number(vm, findings.offsets[VM_MAJOR_VERSION], sizeof(uint32_t));
    for (size_t i = 0; i < COUNT_OF(RELEASES); i++)
        if (RELEASES[i].major == major)
            vm->release = &RELEASES[i];
    if (!vm->release)
        return fail(err, "Cairn reads HotSpot 11, 17, 21 and 25, and this is %u", major);
    vm->describes_all_code = read_number(vm, vm->symbols[VM_DEBUG_NON_SAFEPOINTS], 1);
    return adopt(vm, &findings, err);
}
