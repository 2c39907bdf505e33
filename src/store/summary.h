/*
 * Summaries: hidden files in a folder of intervals, each with the folded samples of an hour or a
 * day. They are a cache. One is used only while its intervals are the very files that it was made
 * from, and any failure merely means that there is none. See docs/file-format.md.
 */
#pragma once

#include <sys/stat.h>

#include "profile/detail.h"
#include "profile/profile.h"
#include "store/interval_name.h"

struct summary {
    struct profile *profile;
    struct wall_range extent; /* of all the samples that went into it */
};

void summary_fini(struct summary *summary);

/* Where the summary of some intervals belongs, and what it must have been made from. */
struct summary_slot {
    int folder_fd;
    struct interval_name name;
    uint64_t expansion_limit;
    uint64_t fingerprint;
    int64_t now_ns;
    size_t intervals;
    uint64_t interval_bytes;
    uid_t owner;
    gid_t group;
    mode_t mode;
    bool is_usable;
};

/* Add each interval of the span, in order, before reading any of them. */
void summary_slot_init(struct summary_slot *slot, const char *folder, struct interval_span span,
                       enum detail detail, uint64_t expansion_limit);
void summary_slot_add(struct summary_slot *slot, struct interval_span interval);
void summary_slot_fini(struct summary_slot *slot);

/* Fills an empty summary. False if there is none that is whole and up to date. */
bool summary_load(struct summary *summary, struct summary_slot *slot);

/* Gives the file the intervals' owner. Of a summary that is not much smaller than they are it keeps
 * only the header, and a slot that has loaded such a header saves nothing. */
void summary_save(const struct summary *summary, const struct summary_slot *slot);
