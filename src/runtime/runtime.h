/*
 * A language runtime, whose frames or stacks the unwind tables do not describe.
 *
 * Each is a folder, src/runtime/NAME, whose NAME_runtime.c defines `runtime_NAME`; the build puts
 * it in the table. A sample meets it up to three times:
 *
 *   step          The walker hands over a frame that no table covers.
 *   find_frames   Frames in the sample's `runtime_data` are merged among the native ones.
 *   locate        Each managed frame, from either of those two, becomes a location.
 *
 * All is called on the pipeline's thread, in the samples' order, but for step(). What comes from a
 * target is untrusted and may be torn. A function that is not needed is NULL.
 */
#pragma once

#include "base/monitor.h"
#include "profile/profile.h"
#include "unwind/raw_sample.h"

struct binary;
struct unwind_extension;
struct unwind_table;

/* The file of a process in which a runtime was recognized. */
struct runtime_target {
    int32_t pid;
    bool live;             /* it runs on this machine, and its memory may be read */
    struct binary *binary; /* borrowed for the call */
    uint64_t load_bias;
    const struct monitor *monitor; /* may be NULL; outlives the state */
    struct unwind_table *table;    /* the binary's; may be NULL */
    bool is_first;                 /* no other process has had this build: warnings are for it */
};

/* A frame that has no place of its own on the stack, as an interpreted one in CPython. */
struct hosted_frame {
    struct unwind_frame frame;
    size_t host; /* the index of the native frame that runs it, and is shown as its caller */
};

/* Innermost first, so `host` never falls. */
struct hosted_frames {
    VECTOR(struct hosted_frame) list;
    const char *thread_name; /* the runtime's name for the thread, if it may have changed */
};

struct runtime {
    /* For compiled code with conventions of its own, in any file: see unwind/extension.h. Asked
     * once for each build. A runtime that needs no more than this leaves all else NULL. */
    struct unwind_extension *(*extend)(struct binary *binary);

    /* It is sought in each program, and in libraries whose file names start so. May be NULL. */
    const char *library_prefix;
    /* If it reads the live process: the longest latency from a sample to its unwinding. The reader
     * thread wakes that often while such samples come, so it has a cost. */
    int64_t most_lag_ns;
    /* Asked once for each build. */
    bool (*recognize)(struct binary *binary);
    /* Gives the state for one process, at its first sample since the file was mapped: the runtime
     * may not have started yet. A fork is attached anew. NULL leaves the process native,
     * unless errno is ENOMEM. */
    void *(*attach)(const struct runtime_target *target);
    void (*detach)(void *state);
    /* What BPF needs in order to fill the `runtime_data` of this process's samples. Once it does,
     * `most_lag_ns` no longer applies. */
    struct runtime_data (*capture_plan)(void *state);

    /* See struct walk_position. Several workers may call it at once, beside the other functions,
     * and more than once for a sample: it reads only what is immutable or guarded. */
    enum runtime_step (*step)(void *state, const struct raw_sample *sample,
                              struct walk_position *position);

    /* Fills `found`, which is empty. The sample's stack may be gone by now, and native frames that
     * BPF or the kernel walked have no CFA. False when memory runs out. */
    bool (*find_frames)(void *state, const struct raw_sample *sample,
                        const struct unwind_frames *native, struct hosted_frames *found);

    /* Gives a location with its frames, inlined ones too. Failures stick in the profile. */
    location_id (*locate)(void *state, struct profile *profile, const struct unwind_frame *frame);
    /* The recording rotates to another profile, so cached location ids are invalid. */
    void (*rotate)(void *state);
};
