#include "runtime/hotspot/nmethod_frame.h"

#include "base/numbers.h"

enum { WORD = 8 };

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
