/* What the BPF programs of tracepoints and uprobes share with their reader. */
#pragma once

#include "offcpu_event.h"
#include "protocol.h"

enum { MOST_PROBED_EVENTS = 32, MARK_TEXT_BYTES = 64, MOST_FIELD_BYTES = 512 };

/* What a uprobe's instruction is. One may be several of these. */
enum probe_role {
    PROBE_ENTRY = 1 << 0,    /* of the function of a span */
    PROBE_REENTRY = 1 << 1,  /* may jump to that entry, as a loop or Go's check of its stack does */
    PROBE_RETURN = 1 << 2,   /* of that function, or of one that it jumps to */
    PROBE_JUMP = 1 << 3,     /* may leave it for good, to somewhere that is not known */
    PROBE_RETURNED = 1 << 4, /* follows a call of it */
    PROBE_IN_GO = 1 << 5,
};

enum mark_kind { MARK_NONE, MARK_BEGIN, MARK_END, MARK_LABEL, MARK_PAUSE, MARK_RESUME };

union probe_cookie {
    struct {
        __u8 roles;        /* enum probe_role */
        __u8 mark;         /* enum mark_kind */
        __u16 span;        /* of PROBE_ENTRY */
        __u8 event;        /* the one that it counts, plus 1; or 0 */
        __u16 field_bytes; /* of a tracepoint's record */
    } is;
    struct {
        __u64 : 40;
        __u64 pid : 24; /* that a uprobe was attached to, or 0 for all; it has no `field_bytes` */
    } link;
    __u64 bits;
};

/* CHUNK_HIT, of a span's probe or a mark. Only a mark has `texts`. */
struct probe_hit {
    __s64 time_ns;
    __s32 pid, tid;
    union probe_cookie cookie;
    __u64 sp; /* in Go, whose stacks move, less the end of the stack */
    __u64 return_addr;
    __u64 goroutine; /* or 0 */
    char texts[2][MARK_TEXT_BYTES];
};

/* CHUNK_PROBED, which follows its capture. */
struct probed_sample {
    __s64 time_ns;
    __s32 pid, tid;
    union probe_cookie cookie;
    struct due_count count;
    __u64 has_capture;
    struct wait_place place;
    __u8 fields[MOST_FIELD_BYTES]; /* as many as the cookie says */
};

/* A file is known by its size, since overlayfs and btrfs show user space other inodes or devices
 * than the kernel probes. */
struct site_key {
    __u64 file_bytes, file_offset;
};

struct probe_config {
    __u64 cgroup_id;
    __u32 scope; /* enum wait_scope */
    __u32 has_breakpoint_hook;
};

/* One for each CPU and event. */
struct probe_count {
    __u64 total;
    struct count_sampler sampler;
};
