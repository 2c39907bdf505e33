/*
 * A JVM's memory, and where things are in it. HotSpot describes its own structures for debuggers,
 * in the tables gHotSpotVMStructs and gHotSpotVMTypes; what a release calls each is in
 * vm_structs.c.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* The first two are exported. The others are known only where libjvm.so has its symbol table. */
enum vm_symbol {
    VM_STRUCTS,
    VM_TYPES,
    VM_GC_EPOCH,
    VM_SWEEPS,
    VM_UNLOADED_CLASSES,
    VM_STUB_LIST,
    VM_DEBUG_NON_SAFEPOINTS,
    VM_SYMBOL_COUNT
};

extern const char *const VM_SYMBOL_NAMES[VM_SYMBOL_COUNT];

enum vm_field {
    /* Static ones, of the object 0. */
    VM_MAJOR_VERSION,
    VM_CODE_HEAPS,
    VM_INTERPRETER_CODE,
    VM_CALL_STUB_RETURN,

    ARRAY_LENGTH,
    ARRAY_DATA,
    HEAP_MEMORY,
    HEAP_SEGMENT_MAP,
    HEAP_LOG2_SEGMENT,
    SPACE_START,
    SPACE_END,
    BLOCK_IS_USED,
    QUEUE_BUFFER,
    QUEUE_END,
    CODELET_SIZE,
    CODELET_DESCRIPTION,

    BLOB_NAME,
    BLOB_SIZE,
    BLOB_FRAME_WORDS,
    BLOB_FRAME_COMPLETE,
    BLOB_CODE,
    BLOB_DATA,
    BLOB_MUTABLE_DATA,
    BLOB_MUTABLE_SIZE,
    BLOB_RELOCATION_SIZE,
    NMETHOD_METHOD,
    NMETHOD_COMPILE_ID,
    NMETHOD_VERIFIED_ENTRY,
    NMETHOD_STUBS,
    NMETHOD_DEOPT_HANDLER,
    NMETHOD_DEOPT_MH_HANDLER,
    NMETHOD_ORIGINAL_PC,
    NMETHOD_METADATA,
    NMETHOD_SCOPES,
    NMETHOD_PC_DESCS,
    NMETHOD_DEPENDENCIES,
    NMETHOD_IMMUTABLE_DATA,
    NMETHOD_IMMUTABLE_SIZE,
    PC_DESC_OFFSET,
    PC_DESC_SCOPE,

    METHOD_CONST,
    CONST_POOL,
    CONST_WORDS,
    CONST_FLAGS,
    CONST_CODE_SIZE,
    CONST_NAME,
    CONST_SIGNATURE,
    POOL_HOLDER,
    POOL_LENGTH,
    POOL_SOURCE_FILE,
    KLASS_SOURCE_FILE,
    KLASS_NAME,
    KLASS_BEFORE_SERIAL, /* the class's serial number, which is not listed, is in the next word */
    SYMBOL_LENGTH,
    SYMBOL_BODY,

    /* The offset of each of these is the size of a type. */
    SIZEOF_HEAP_BLOCK,
    SIZEOF_PC_DESC,
    SIZEOF_CONST_METHOD,
    SIZEOF_POOL,
    VM_FIELD_COUNT
};

/* How a release differs from the others, beyond its fields. */
struct vm_release {
    unsigned major;
    bool has_sweeper;     /* which frees code; later the garbage collector does */
    bool has_side_tables; /* an nmethod's debug information lies outside the code cache */
    uint8_t unused_bytes; /* so many of the lowest values never occur in a compressed number */
};

enum { VM_BLOCK_BYTES = 512, VM_BLOCKS = 32 };

/* A direct-mapped cache of the JVM's memory. A system call costs more than copying a block, and
 * most fields have neighbours that are needed next. All zeros is empty. */
struct vm_blocks {
    uint64_t ends[VM_BLOCKS];
    uint8_t bytes[VM_BLOCKS][VM_BLOCK_BYTES];
};

struct vm {
    int32_t pid;
    struct vm_blocks *blocks;
    uint64_t symbols[VM_SYMBOL_COUNT]; /* run-time addresses; 0 for those that are absent */
    const struct vm_release *release;
    struct {
        uint64_t offset;
        uint8_t size; /* 0 if the release lacks it */
    } fields[VM_FIELD_COUNT];
    bool describes_all_code; /* compiled code has scopes between its safepoints too */
    bool lacks_memory;       /* Cairn has run out while reading it */
};

/* Fills the rest of a `vm` that has its `pid`, `blocks` and `symbols`, once it has begun to run
 * Java. */
bool vm_read_layout(struct vm *vm, struct error *err);

static inline uint64_t vm_offset(const struct vm *vm, enum vm_field field)
{
    return vm->fields[field].offset;
}

/* All reads give the memory as it was at some time since vm_invalidate_cache(). */
void vm_invalidate_cache(const struct vm *vm);
bool vm_read(const struct vm *vm, uint64_t address, void *to, size_t size);

/* Each of these is 0 if it cannot be read. */
uint64_t vm_word(const struct vm *vm, uint64_t address);
uint64_t vm_get(const struct vm *vm, uint64_t object, enum vm_field field);
uint64_t vm_get_from_copy(const struct vm *vm, struct cursor object, enum vm_field field);

struct vm_text {
    char text[64];
};

/* A C string, cut to fit; "" if it cannot be read. */
struct vm_text vm_text_at(const struct vm *vm, uint64_t address);

/* A number of HotSpot's compressed streams, which hold scopes and lines. */
uint32_t vm_compressed_number(const struct vm *vm, struct cursor *in);
