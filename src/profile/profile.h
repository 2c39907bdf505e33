/*
 * The model that every source ends in and every command reads: flat arrays joined by 32-bit ids.
 *
 * Row 0 of each table but `events` stands for "none". Rows are never removed, so a table may hold
 * rows that no sample reaches. Adding a row may move its table: keep ids, not pointers.
 *
 * The enums whose values are stored in .cairn files are open: a file of a later release may hold
 * values and flags that have no name here. They are kept as they
 * are, and shown as "unknown". Never index an array by one without checking it.
 *
 * When memory or ids run out, `failure` is set and sticks, and the call gives id 0. A builder calls
 * profile_check() once a record, and profile_finalize() at the end.
 */
#pragma once

#include "base/arch.h"
#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "base/string_pool.h"
#include "profile/samples.h"

typedef uint32_t module_id;
typedef uint32_t function_id;
typedef uint32_t frame_id;
typedef uint32_t location_id;
typedef uint32_t process_id;

enum code_kind { CODE_USER, CODE_KERNEL, CODE_JIT, CODE_MARKER, CODE_MANAGED, CODE_KIND_COUNT };

/* As in JSON output. */
const char *code_kind_name(enum code_kind kind);

enum module_flag {
    MODULE_HAS_SYMBOLS = 1,
    MODULE_HAS_LINES = 2,
    MODULE_BIG_ENDIAN = 4,
    MODULE_FILE_OFFSETS = 8,   /* its file was not at hand, so its addresses are file offsets */
    MODULE_IMAGE_OFFSETS = 16, /* with the above: they count from its first segment, as samply's */
};

/* One code file. `path` and `build_id` identify it; the rest may be filled in later. */
struct module {
    string_id path;
    string_id build_id;        /* lower-case hexadecimal */
    string_id problem;         /* why it lacks symbols or lines, with a hint */
    uint8_t kind;              /* enum code_kind */
    uint8_t arch;              /* enum arch */
    uint8_t flags;             /* enum module_flag */
    uint64_t elf_minus_offset; /* an ELF address in its code, less that byte's file offset */
};

/* `linkage_name`, `full_name`, `module`, `file` and `variant` identify it. */
struct function {
    string_id linkage_name; /* 0 means `full_name` when interning */
    string_id full_name;    /* demangled */
    string_id name;         /* shown: `full_name`, until it is shortened; not stored */
    module_id module;
    string_id file;   /* where it is defined */
    uint32_t line;    /* where it starts */
    uint32_t variant; /* tells apart functions that are alike in all else */
};

/* A place in a function's source. With inlining, one address has a chain of them. */
struct frame {
    function_id function;
    string_id file;
    uint32_t line;
    frame_id outer; /* the place it was inlined at: a smaller id, or 0 */
    bool inlined;   /* stays true when a selection hides the outer frames */
};

enum location_flag {
    LOCATION_HAS_ADDRESS = 1,
    LOCATION_RETURN_ADDRESS = 2, /* otherwise the address is exact */
    LOCATION_GUESSED = 4,        /* reached with no table, or read after the sample's instant */
};

/* One physical frame. All but `frame` identifies it. */
struct location {
    uint64_t address; /* an ELF address in user code; a run-time one in the kernel and JIT code */
    module_id module;
    frame_id frame;   /* the innermost; symbolizing again replaces it */
    uint32_t variant; /* tells apart different code at one address */
    uint8_t kind;     /* enum code_kind */
    uint8_t flags;    /* enum location_flag */
};

/* `caller` is always a smaller id, so a loop over ids meets callers first. Stack 0 is empty. */
struct stack_node {
    stack_id caller;
    location_id location;
};

/* One program in one process: an exec, like a reused PID, starts another row. */
struct process {
    int32_t pid; /* 0 if not known */
    int32_t parent_pid;
    string_id name;
    string_id command_line;
    module_id program;
    int64_t start_ns, end_ns; /* 0 if not known */
};

/* Of an RTOS's task, in bytes. All zeros is not known. */
struct stack_use {
    uint64_t size, used;
    bool is_measured; /* otherwise `used` is only the most that samples saw */
};

static inline void stack_use_join(struct stack_use *use, struct stack_use other)
{
    if (other.used >= use->used && other.size)
        *use = other;
}

struct thread {
    int32_t tid; /* 0 if not known */
    process_id process;
    string_id name;
    int64_t start_ns, end_ns; /* 0 if not known */
    struct stack_use stack;
};

enum label_kind {
    LABEL_TEXT,
    LABEL_NUMBER, /* `text` is its unit, or 0 */
    LABEL_OBJECT, /* text that is exported only on request: a path, a peer, a tracepoint's string */
};

/*
 * A key and value that samples carry. A set of labels is a list, ordered by key and named by the id
 * of its first label. Lists share their tails, as stacks do, so equal sets have one id. A key may
 * occur with several values.
 */
struct sample_label {
    string_id key, text;
    int64_t number;
    label_id next; /* a smaller id, or 0 */
    uint8_t kind;  /* enum label_kind */
};

#define UNIT_NANOSECONDS "nanoseconds"
#define UNIT_COUNT "count"
#define UNIT_BYTES "bytes"

struct event {
    string_id name, unit;
    uint64_t scale;  /* a power of ten; a weight divided by it is in `unit` */
    int64_t period;  /* the intended weight of one sample; 0 if there is none */
    int64_t counted; /* the total by the kernel's own count; 0 if not known */
    bool shown;      /* in the default view; all such events share their unit and scale */
};

enum loss_kind { LOSS_DROPPED, LOSS_THROTTLED };

struct loss {
    int64_t time_ns;
    int64_t duration_ns; /* of throttling */
    uint64_t count;      /* samples known to be missed */
    uint16_t cpu;
    uint8_t kind; /* enum loss_kind */
};

enum property_kind {
    PROPERTY_FACT,      /* how it was recorded; `info` shows every one */
    PROPERTY_LABEL,     /* the user's own key and value */
    PROPERTY_NOTE,      /* a caveat that a reader should see; the key is its topic */
    PROPERTY_CHECKSUM,  /* of the source file whose path is the key, as it was when recording */
    PROPERTY_CONTAINER, /* of the process whose id is the key: see process_containers.h */
    PROPERTY_KIND_COUNT
};

#define FACT_HOST "host"
#define FACT_KERNEL "kernel"
#define FACT_TARGET "target"
#define FACT_FORMAT "format"
#define FACT_METHOD "method"
#define FACT_METHOD_REASON "method_reason"
#define FACT_RTOS "rtos"

/* The key of the note which says that the numbers of samples are a guess. */
#define NOTE_SAMPLE_COUNTS "sample_counts"

struct property {
    string_id key, value;
    uint8_t kind; /* enum property_kind */
};

/* The others are data, and no text for a reader. */
static inline bool property_is_shown(const struct property *property)
{
    return property->kind <= PROPERTY_NOTE;
}

/* What the heaps hold, from a time on. */
struct heap_size {
    int64_t time_ns, bytes;
};

enum profile_failure { PROFILE_OK, PROFILE_NO_MEMORY, PROFILE_NO_IDS, PROFILE_LONG_NAME };

struct profile {
    int64_t wall_start_ns; /* since the Unix epoch, or 0; all other times count from here */
    int64_t duration_ns;
    bool has_times;   /* the samples have timestamps */
    bool is_narrowed; /* a selection has dropped samples, so properties may speak of what is gone */
    enum arch arch;

    struct string_pool strings;
    VECTOR(struct module) modules;
    VECTOR(struct function) functions;
    VECTOR(struct frame) frames;
    VECTOR(struct location) locations;
    VECTOR(struct stack_node) stacks;
    VECTOR(struct process) processes;
    VECTOR(struct thread) threads;
    VECTOR(struct sample_label) labels;
    VECTOR(struct event) events;
    VECTOR(struct loss) losses;
    VECTOR(struct property) properties;
    struct samples samples;              /* not always in time order */
    VECTOR(struct heap_size) heap_sizes; /* in time order; set by a selection, and not stored */

    enum profile_failure failure;
    struct hash_index module_index, function_index, frame_index, location_index, stack_index;
    struct hash_index label_index, event_index, property_index;
    stack_id last_indexed_stack;
};

struct profile *profile_new(struct error *err);
void profile_free(struct profile *profile);
DEFINE_AUTO(profile);

bool profile_check(const struct profile *profile, struct error *err);

/* Gives every location a frame, chooses the shown events if none is, and stretches the duration
 * over the samples. Readers of a profile count on all three. */
bool profile_finalize(struct profile *profile, struct error *err);

/* Building. Each "intern" gives the id of the equal row, and adds one if there is none. */

string_id profile_intern_text(struct profile *profile, const char *text, size_t length);
/* NULL is "". */
string_id profile_intern_string(struct profile *profile, const char *text);
/* Takes over the buffer's failure. */
string_id profile_intern_buffer(struct profile *profile, struct buffer *text);
module_id profile_intern_module(struct profile *profile, struct module module);
function_id profile_intern_function(struct profile *profile, struct function function);
frame_id profile_intern_frame(struct profile *profile, struct frame frame);
location_id profile_intern_location(struct profile *profile, struct location location);
/* For a source that brings its own names: here `frame` identifies the location too. */
location_id profile_intern_named_location(struct profile *profile, struct location location);
stack_id profile_intern_stack(struct profile *profile, stack_id caller, location_id location);
/* Gives the set of these labels, in whatever order they come. Sorts them, and ignores `next`. */
label_id profile_intern_labels(struct profile *profile, struct sample_label *labels, size_t count);
/* For copying a set, last label first. */
label_id profile_intern_label(struct profile *profile, struct sample_label label);
/* Identified by name and unit. A scale of 0 means 1. */
event_id profile_intern_event(struct profile *profile, struct event event);

/* For a stack that is known to be new. It is indexed only when another is interned. */
stack_id profile_add_stack(struct profile *profile, stack_id caller, location_id location);
process_id profile_add_process(struct profile *profile, struct process process);
thread_id profile_add_thread(struct profile *profile, struct thread thread);
void profile_add_loss(struct profile *profile, struct loss loss);
void profile_add_sample(struct profile *profile, const struct sample *sample);
/* Replaces the value of an earlier property of that kind and key. */
void profile_set_property(struct profile *profile, enum property_kind kind, const char *key,
                          const char *value);
/* Multiplies the event's weights so that they suit a larger scale. */
void profile_rescale_event(struct profile *profile, event_id event, uint64_t scale);

/* Reading. Text is borrowed from `profile` and lives as long as it does. */

static inline const char *profile_text(const struct profile *profile, string_id id)
{
    return string_pool_text(&profile->strings, id);
}

static inline const char *profile_function_name(const struct profile *profile, function_id id)
{
    return profile_text(profile, profile->functions.items[id].name);
}

/* The innermost, where there is inlining. */
static inline function_id profile_location_function(const struct profile *profile, location_id id)
{
    return profile->frames.items[profile->locations.items[id].frame].function;
}

static inline process_id profile_sample_process(const struct profile *profile, size_t sample)
{
    return profile->threads.items[profile->samples.thread[sample]].process;
}

/* The last part of its path; "" for module 0. */
const char *profile_module_name(const struct profile *profile, module_id id);

/* A thread's own, or else its process's. */
static inline string_id profile_thread_name(const struct profile *profile, thread_id id)
{
    const struct thread *thread = &profile->threads.items[id];
    return thread->name ? thread->name : profile->processes.items[thread->process].name;
}

/* A task's stack is of interest even if the task never ran, unless a selection left it out. */
static inline bool thread_is_reported_unsampled(const struct profile *profile, thread_id id)
{
    return profile->threads.items[id].stack.size && !profile->is_narrowed;
}

/* NULL if there is none. */
const char *profile_property(const struct profile *profile, enum property_kind kind,
                             const char *key);

/* The first label of a set with that key; or NULL. */
const struct sample_label *labels_find(const struct profile *profile, label_id set,
                                       const char *key);

/* Its text, or its number as text. */
void label_put_value(const struct profile *profile, const struct sample_label *label,
                     struct buffer *to);

/* NO_EVENT if the profile has none of that name. */
event_id profile_find_event(const struct profile *profile, const char *name);
/* The first shown event, whose unit and scale the others share. A finalized profile has one. */
const struct event *profile_shown_event(const struct profile *profile);

static inline bool profile_shows_sample(const struct profile *profile, size_t sample)
{
    return profile->events.items[profile->samples.event[sample]].shown;
}

/* For outputs that count in place of weighing: a cost without samples gets one for each period. */
static inline uint64_t event_equivalent_count(const struct event *event, uint64_t count,
                                              int64_t weight)
{
    return count || event->period <= 0 || weight <= 0 ? count : (uint64_t)(weight / event->period);
}

static inline int64_t profile_equivalent_count(const struct profile *profile, size_t sample)
{
    const struct samples *samples = &profile->samples;
    return (int64_t)event_equivalent_count(&profile->events.items[samples->event[sample]],
                                           samples->count[sample], samples->weight[sample]);
}

/* An address inside the instruction: a call can be its function's last. */
static inline uint64_t location_lookup_address(const struct location *location)
{
    return location->address - ((location->flags & LOCATION_RETURN_ADDRESS) != 0);
}
