#include "runtime/hotspot/nmethods.h"

#include "base/bsearch.h"
#include "base/numbers.h"

enum { WORD = 8, ENTRY_INDEX = -1 };

/* Prologues and epilogues. */

#define PUSH_RBP PATTERN("\x55")
#define POP_RBP PATTERN("\x5d")
#define LEAVE PATTERN("\xc9")

enum stack_change { GROW = 0xec, SHRINK = 0xc4 };

/* `sub rsp, bytes` or `add rsp, bytes`, in its short or its long form. Gives the address after the
 * first that starts between the two; or 0. */
static uint64_t search_stack_change(const struct code_blob *blob, uint64_t from, uint64_t to,
                                    enum stack_change change, uint64_t bytes)
{
    const char short_form[] = {0x48, (char)0x83, (char)change, (char)bytes};
    const char long_form[] = {
        0x48, (char)0x81, (char)change, (char)bytes, (char)(bytes >> 8), (char)(bytes >> 16), 0};
    const struct code_pattern forms[] = {{long_form, sizeof long_form},
                                         {short_form, sizeof short_form}};
    for (size_t i = 0; i < (bytes <= INT8_MAX ? 2U : 1U); i++) {
        uint64_t found = code_blob_search(blob, from, to, forms[i]);
        if (found)
            return found + forms[i].size;
    }
    return 0;
}

/* After any checks of the stack's size it is `push rbp; sub rsp`, or `sub rsp; mov [rsp+N], rbp`.
 * Until the frame is complete, only a frame pointer changes the register. */
static struct frame_extent frame_in_prologue(const struct code_blob *blob, uint64_t pc)
{
    uint64_t size = blob->frame_bytes, end = blob->frame_complete;
    if (pc <= blob->verified_entry || search_stack_change(blob, pc, end, GROW, size - WORD))
        return (struct frame_extent){WORD};
    uint64_t grown = search_stack_change(blob, pc, end, GROW, size - 2 * WORD);
    uint64_t push = code_blob_search(blob, pc, grown ? grown : pc + 1, PUSH_RBP);
    if (push && (!grown || push + 1 < grown))
        return (struct frame_extent){WORD};
    if (grown)
        return (struct frame_extent){2 * WORD, true};
    bool is_saving = code_blob_has(blob, pc, PATTERN("\x48\x89\x6c\x24")) ||
                     code_blob_has(blob, pc, PATTERN("\x48\x89\xac\x24"));
    return (struct frame_extent){size, !is_saving};
}

/* Whether only polls for a safepoint or an exception lie between the two. */
static bool only_polls(const struct code_blob *blob, uint64_t from, uint64_t to)
{
    const struct {
        struct code_pattern start;
        unsigned size;
    } polls[] = {
        {PATTERN("\x49\x3b\xa7"), 7},     /* cmp rsp, [r15+N] */
        {PATTERN("\x49\x3b\x67"), 4},     /* likewise */
        {PATTERN("\x4d\x8b\x97"), 7},     /* mov r10, [r15+N] */
        {PATTERN("\x41\x85\x02"), 3},     /* test [r10], eax */
        {PATTERN("\x49\x81\x7f\x08"), 8}, /* cmp [r15+8], 0 */
        {PATTERN("\x49\x83\x7f\x08"), 5}, /* likewise */
        {PATTERN("\x0f\x87"), 6},         /* ja */
        {PATTERN("\x0f\x85"), 6},         /* jne */
    };
    for (size_t i = 0; from < to && i < COUNT_OF(polls);) {
        bool matches = code_blob_has(blob, from, polls[i].start);
        from += matches ? polls[i].size : 0;
        i = matches ? 0 : i + 1;
    }
    return from == to;
}

/* The address of the `pop rbp` of the first epilogue that starts between the two; or 0. */
static uint64_t search_epilogue(const struct code_blob *blob, uint64_t from, uint64_t to)
{
    while ((from = search_stack_change(blob, from, to, SHRINK, blob->frame_bytes - 2 * WORD)))
        if (code_blob_has(blob, from, POP_RBP))
            return from;
    return 0;
}

/* It is `add rsp; pop rbp`, or `leave` around a native method; then polls, and `ret` or a jump. */
static struct frame_extent frame_after_prologue(const struct code_blob *blob, uint64_t pc)
{
    enum { LONGEST_EPILOGUE = 24 };
    for (uint64_t at = pc - LONGEST_EPILOGUE; at <= pc; at++) {
        at = blob->kind == BLOB_JNI ? code_blob_search(blob, at, pc, LEAVE)
                                    : search_epilogue(blob, at, pc);
        if (!at)
            break;
        if (at == pc)
            return (struct frame_extent){2 * WORD, true};
        if (only_polls(blob, at + 1, pc))
            return (struct frame_extent){WORD};
    }
    return (struct frame_extent){blob->frame_bytes, true};
}

/* mov rbx, METHOD; jmp ADAPTER */
bool nmethod_is_in_call_stub(const struct code_blob *blob, uint64_t pc)
{
    enum { MOVE_BYTES = 10 };
    return blob->kind == BLOB_COMPILED && pc >= blob->stubs_start &&
           (code_blob_has(blob, pc, PATTERN("\x48\xbb")) ||
            code_blob_has(blob, pc - MOVE_BYTES, PATTERN("\x48\xbb")));
}

/* One without a frame links a method handle, and jumps on. */
struct frame_extent nmethod_frame_at(const struct code_blob *blob, uint64_t pc)
{
    if (!blob->frame_bytes || nmethod_is_in_call_stub(blob, pc))
        return (struct frame_extent){WORD};
    return pc < blob->frame_complete ? frame_in_prologue(blob, pc) : frame_after_prologue(blob, pc);
}

/* Debug information. A `PcDesc` ties an address to a scope: a method, an index into its bytecode,
 * and the scope into which it was inlined. */

struct pc_desc {
    uint64_t pc;
    uint32_t scope; /* an offset into the scopes; 0 is none */
};

struct scope {
    uint64_t method;
    int32_t bytecode_index;
};

/* Innermost first. */
struct scopes {
    size_t count;
    struct scope items[MOST_INLINED_FRAMES];
};

static struct pc_desc pc_desc_at(const struct vm *vm, const struct code_blob *blob, size_t index)
{
    struct cursor in = blob->pc_descs;
    cursor_skip(&in, index * vm_offset(vm, SIZEOF_PC_DESC));
    int32_t offset = (int32_t)vm_get_from_copy(vm, in, PC_DESC_OFFSET);
    return (struct pc_desc){blob->code_start + offset, vm_get_from_copy(vm, in, PC_DESC_SCOPE)};
}

static size_t pc_descs_before(const struct vm *vm, const struct code_blob *blob, uint64_t pc)
{
    size_t count = cursor_left(&blob->pc_descs) / vm_offset(vm, SIZEOF_PC_DESC);
    return COUNT_LEADING(i, count, pc_desc_at(vm, blob, i).pc < pc);
}

bool nmethod_has_scope_at(const struct vm *vm, const struct code_blob *blob, uint64_t pc)
{
    struct pc_desc desc = pc_desc_at(vm, blob, pc_descs_before(vm, blob, pc));
    return desc.pc == pc && desc.scope;
}

/* Empty unless they lead to the nmethod's own method. */
static void decode_scopes(const struct vm *vm, const struct code_blob *blob, uint32_t offset,
                          struct scopes *scopes)
{
    size_t count = scopes->count = 0;
    for (; offset && count < MOST_INLINED_FRAMES; count++) {
        struct cursor in = blob->scopes, metadata = blob->metadata;
        cursor_skip(&in, offset);
        offset = vm_compressed_number(vm, &in);
        cursor_skip(&metadata, (uint64_t)(vm_compressed_number(vm, &in) - 1) * WORD);
        scopes->items[count].method = cursor_u64(&metadata);
        scopes->items[count].bytecode_index =
            (int32_t)(vm_compressed_number(vm, &in) + ENTRY_INDEX);
        if (in.failed || metadata.failed)
            return;
    }
    if (count && !offset && scopes->items[count - 1].method == blob->method)
        scopes->count = count;
}

/* Whether `inner` is in the same inlined call as `outer`, or in one that that makes. */
static bool lies_within(const struct scopes *inner, const struct scopes *outer)
{
    if (inner->count < outer->count)
        return false;
    const struct scope *same = inner->items + (inner->count - outer->count);
    for (size_t i = 0; i < outer->count; i++)
        if (same[i].method != outer->items[i].method ||
            (i && same[i].bytecode_index != outer->items[i].bytecode_index))
            return false;
    return true;
}

/* Code belongs to the next address that is described; it is true if that is only likely, because
 * an inlined method begins on the way. But what follows a return is other paths' code, so the last
 * stretch before a return is the method's own, at the latest line known. */
static bool find_scopes(const struct vm *vm, const struct code_blob *blob, uint64_t pc,
                        bool is_return, struct scopes *scopes)
{
    size_t index = pc_descs_before(vm, blob, pc + !is_return);
    struct pc_desc next = pc_desc_at(vm, blob, index);
    decode_scopes(vm, blob, next.scope, scopes);
    if (next.pc == pc)
        return false;
    struct scopes before;
    decode_scopes(vm, blob, index ? pc_desc_at(vm, blob, index - 1).scope : 0, &before);
    if (scopes->count && nmethod_frame_at(blob, pc).bytes == blob->frame_bytes &&
        !search_epilogue(blob, pc, next.pc))
        return scopes->count > 1 && !vm->describes_all_code && !lies_within(&before, scopes);
    scopes->count = before.count > 0;
    if (before.count)
        scopes->items[0] = before.items[before.count - 1];
    return false;
}

struct naming nmethod_name(struct java_methods *methods, struct jvm_view *jvm,
                           const struct code_blob *blob, uint64_t pc, bool is_return)
{
    struct scopes scopes;
    struct naming whole = {0, TRUST_PROVEN};
    scopes.count = 0;
    if (blob->kind == BLOB_COMPILED && pc >= blob->frame_complete)
        whole.is_approximate = find_scopes(&jvm->vm, blob, pc, is_return, &scopes);
    if (!scopes.count)
        scopes.items[scopes.count++] = (struct scope){blob->method, ENTRY_INDEX};
    for (size_t i = scopes.count; i--;) {
        struct naming inner = java_methods_name_scope(methods, jvm, scopes.items[i].method,
                                                      scopes.items[i].bytecode_index, whole.site);
        whole.site = inner.site;
        whole.trust = MIN(whole.trust, inner.trust);
    }
    return whole;
}
