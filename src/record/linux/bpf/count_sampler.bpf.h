/*
 * Counts every occurrence of an event, and picks those that get a stack. Each stands for all since
 * the last, so the total is exact. While they are rare, all are picked. Otherwise the gaps are
 * drawn around a stride that brings them to the wanted rate. A gap is drawn before its occurrences
 * come, so the choice favours none of them.
 */
#pragma once

#include "capture_buffer.bpf.h"

#define STRIDE_WINDOW_NS 250000000ULL
enum { LEAST_PICKS_A_WINDOW = 64, MOST_STRIDE_GROWTH = 8 };

static __always_inline void draw_gap(struct count_sampler *sampler)
{
    sampler->gap = 1 + bpf_get_prandom_u32() % (sampler->stride ? 2 * sampler->stride - 1 : 1);
}

static __always_inline void adapt_stride(struct count_sampler *sampler, __u64 now_ns)
{
    __u64 lasted_ns = now_ns - sampler->window_ns, stride = sampler->stride;
    __u64 most_picks = LEAST_PICKS_A_WINDOW + 2 * STRIDE_WINDOW_NS / settings.period_ns;
    if (lasted_ns < STRIDE_WINDOW_NS && sampler->picks < most_picks)
        return;
    sampler->stride = 1 + lesser(sampler->in_window * settings.period_ns / (lasted_ns | 1),
                                 MOST_STRIDE_GROWTH * stride);
    sampler->window_ns = now_ns;
    sampler->in_window = sampler->picks = 0;
    if (sampler->stride >= stride / 2)
        return;
    /* The end of a burst must not be charged to what comes long after it. */
    sampler->due.unsampled += sampler->due.weight;
    sampler->due.weight = 0;
    draw_gap(sampler);
}

/* True if this one is picked. Until count_sampler_take() is called, so are all that follow. */
static __always_inline int count_sampler_picks(struct count_sampler *sampler)
{
    if (!settings.fixed_stride)
        adapt_stride(sampler, bpf_ktime_get_ns());
    sampler->in_window++;
    return ++sampler->due.weight >= (settings.fixed_stride ? settings.fixed_stride : sampler->gap);
}

static __always_inline struct due_count count_sampler_take(struct count_sampler *sampler)
{
    struct due_count due = sampler->due;
    sampler->due = (struct due_count){0};
    sampler->picks++;
    draw_gap(sampler);
    return due;
}
