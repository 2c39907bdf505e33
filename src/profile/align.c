#include "profile/align.h"

static void delay_all(struct profile *profile, int64_t delay_ns)
{
    for (size_t i = 0; i < profile->samples.rows; i++)
        profile->samples.time_ns[i] = add_saturating(profile->samples.time_ns[i], delay_ns);
    for (size_t i = 0; i < profile->losses.count; i++)
        profile->losses.items[i].time_ns =
            add_saturating(profile->losses.items[i].time_ns, delay_ns);
    for (size_t i = 0; i < profile->processes.count; i++) {
        shift_known(&profile->processes.items[i].start_ns, delay_ns);
        shift_known(&profile->processes.items[i].end_ns, delay_ns);
    }
    for (size_t i = 0; i < profile->threads.count; i++) {
        shift_known(&profile->threads.items[i].start_ns, delay_ns);
        shift_known(&profile->threads.items[i].end_ns, delay_ns);
    }
    profile->duration_ns = add_saturating(profile->duration_ns, delay_ns);
    profile->wall_start_ns -= delay_ns;
}

/* The span at least doubles, so profiles that come latest first cause few moves. */
static void make_lead(struct profile *profile, int64_t *lead_ns, int64_t wall_start_ns)
{
    int64_t needed_ns = profile->wall_start_ns - wall_start_ns;
    *lead_ns = MIN(add_saturating(MAX(profile->duration_ns, 0), needed_ns), wall_start_ns - 1);
    delay_all(profile, needed_ns + *lead_ns);
}

int64_t align_times(struct profile *into, int64_t *lead_ns, const struct profile *from)
{
    if (!into->samples.rows)
        into->has_times = from->has_times;
    else if (from->samples.rows)
        into->has_times = into->has_times && from->has_times;
    if (!into->wall_start_ns)
        into->wall_start_ns = from->wall_start_ns;

    int64_t shift_ns = *lead_ns;
    if (from->wall_start_ns > 0 && into->wall_start_ns > 0) {
        if (from->wall_start_ns < into->wall_start_ns)
            make_lead(into, lead_ns, from->wall_start_ns);
        shift_ns = from->wall_start_ns - into->wall_start_ns;
        *lead_ns = MIN(*lead_ns, shift_ns);
    }
    into->duration_ns = MAX(into->duration_ns, add_saturating(from->duration_ns, shift_ns));
    return shift_ns;
}

void align_drop_lead(struct profile *profile, int64_t *lead_ns)
{
    delay_all(profile, -*lead_ns);
    *lead_ns = 0;
}
