#include "query/timeline.h"

#include "base/numbers.h"

static uint64_t track_key(const struct profile *profile, uint32_t row)
{
    uint32_t event = profile_shows_sample(profile, row) ? 0 : profile->samples.event[row] + 1U;
    return id_pair(event, profile->samples.thread[row]);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct profile *profile = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = COMPARE(track_key(profile, a), track_key(profile, b));
    order = order ? order : COMPARE(profile->samples.time_ns[a], profile->samples.time_ns[b]);
    return order ? order : COMPARE(a, b);
}

static struct track track_from(const struct profile *profile, const uint32_t *rows, size_t most)
{
    const struct event *event = &profile->events.items[profile->samples.event[*rows]];
    struct track track = {.thread = profile->samples.thread[*rows],
                          .event = event->shown ? profile_shown_event(profile) : event,
                          .rows = rows};
    uint64_t key = track_key(profile, *rows);
    while (track.row_count < most && track_key(profile, rows[track.row_count]) == key)
        track.samples += profile->samples.count[rows[track.row_count++]];
    return track;
}

bool tracks_init(struct tracks *tracks, const struct profile *profile, struct error *err)
{
    size_t count = profile->samples.rows;
    if (!(tracks->rows = array_new(count, sizeof *tracks->rows)))
        return fail_memory(err);
    for (size_t row = 0; row < count; row++)
        tracks->rows[row] = (uint32_t)row;
    qsort_r(tracks->rows, count, sizeof *tracks->rows, compare_rows, (void *)profile);

    for (size_t done = 0; done < count;) {
        struct track track = track_from(profile, tracks->rows + done, count - done);
        if (!vector_push(&tracks->all, track))
            return fail_memory(err);
        const struct track *busiest = &tracks->all.items[tracks->busiest];
        if (track.event == busiest->event && track.samples > busiest->samples)
            tracks->busiest = tracks->all.count - 1;
        done += track.row_count;
    }
    return true;
}

void tracks_fini(struct tracks *tracks)
{
    vector_fini(&tracks->all);
    free(tracks->rows);
}

void track_put_name(struct buffer *name, const struct track *track, const struct profile *profile)
{
    const struct thread *thread = &profile->threads.items[track->thread];
    string_id known = profile_thread_name(profile, track->thread);
    buffer_put_text(name, known ? profile_text(profile, known) : thread->tid ? "thread" : "all");
    if (!track->event->shown)
        buffer_printf(name, " (%s)", profile_text(profile, track->event->name));
}
