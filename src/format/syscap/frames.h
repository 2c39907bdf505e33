/* The header and the frames of a Sysprof capture. */
#pragma once

#include "format/format.h"
#include "pipeline/pipeline.h"
#include "unwind/frame/memory.h"
#include "unwind/registers.h"

#define CAPTURE_MAGIC "\x5e\x97\xca\xfd"
#define SYMBOLS_FILE "__symbols__"
#define KERNEL_SYMBOLS_FILE "/proc/kallsyms"
#define ALLOCATIONS_EVENT "allocations"

enum {
    CAPTURE_HEADER_BYTES = 256,
    CAPTURE_DATE_BYTES = 64,
    CAPTURE_INDEX_OFFSET = 88, /* of the header's pointer to the last index frame */
    FRAME_HEADER_BYTES = 24,
    FRAME_ALIGNMENT = 8,
    LONGEST_FRAME = 65528,
    LONGEST_FRAME_STACK = (LONGEST_FRAME - 48) / sizeof(uint64_t), /* fits any kind of frame */
    FILE_PATH_BYTES = 256,
    SYMBOL_ENTRY_BYTES = 32,
};

enum frame_type {
    FRAME_SAMPLE = 2,
    FRAME_MAP = 3,
    FRAME_PROCESS = 4,
    FRAME_FORK = 5,
    FRAME_EXIT = 6,
    FRAME_JITMAP = 7,
    FRAME_FILE_CHUNK = 13,
    FRAME_ALLOCATION = 14,
    FRAME_STACK_COPY = 18, /* elfutils' STACK_USER */
};

/* Sysprof has no inlined frames, so Cairn exports each as an address of its own, in a range that no
 * processor has. On reading it leaves them out, and finds them again in the debug information. */
#define INLINED_ADDRESSES UINT64_C(0xca12000000000000)

static inline bool is_inlined_address(uint64_t address)
{
    return address >> 48 == INLINED_ADDRESSES >> 48;
}

struct capture_header {
    bool big_endian;
    int64_t wall_start_ns; /* 0 if not known */
    int64_t start_ns, end_ns;
};

/* `in` starts at the magic number. */
bool capture_header_read(struct capture_header *header, struct cursor in, const char *name,
                         struct error *err);
void capture_header_put(struct buffer *to, const struct capture_header *header);

struct capture_frame {
    uint16_t size;
    uint16_t cpu; /* or CPU_UNKNOWN */
    int32_t pid;
    int64_t time_ns;
    uint8_t type;
    struct cursor body;
};

enum frame_status { FRAME_WHOLE, FRAME_CUT, FRAME_DAMAGED };

/* The frame at the start of `in`. With FRAME_CUT, `size` says how many bytes it takes to go on. */
enum frame_status capture_frame_read(struct capture_frame *frame, struct cursor in);

/* Empties `to` and writes a header. The caller appends the body, and then ends the frame. */
void capture_frame_begin(struct buffer *to, enum frame_type type, struct task task, uint16_t cpu);
void capture_frame_end(struct buffer *to);

/* A whole SAMPLE of at most LONGEST_FRAME_STACK addresses. */
void capture_sample_put(struct buffer *to, struct task task, uint16_t cpu,
                        const uint64_t *addresses, size_t count);

/* What a SAMPLE, an ALLOCATION or a stack copy says. It points into itself and into the frame. */
struct capture_sample {
    struct raw_sample sample; /* but for its event and its callchain */
    struct cursor addresses;
    struct unwind_regs regs;
    struct stack_memory stack;
};

/* False if the frame is damaged. The weight of an ALLOCATION is its size, and 0 for a free. */
bool capture_sample_read(struct capture_sample *out, const struct capture_frame *frame);

/* Feeds a side-band frame (MAP, PROCESS, FORK, EXIT) to a pipeline, and ignores any other. False if
 * it is damaged.
 */
bool capture_frame_replay(struct pipeline *pipeline, const struct capture_frame *frame);

enum { PROCESS_NAME_BYTES = 256 };

/* The name of the process in a PROCESS frame's command line. */
void capture_process_name(char name[PROCESS_NAME_BYTES], const char *command_line);
