/*
 * Times the gmon writer alone, on samples at random places in a span of addresses.
 * Usage: gmon_writer SAMPLES PLACES SPAN_BYTES
 * Prints the seconds, the bytes by which it raised the peak of memory, and the bytes written.
 */
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/stat.h>

#include "format/gmon/gmon.h"
#include "os/clock.h"
#include "profile/pseudo_frames.h"

#define OUTPUT "gmon.out"

static uint64_t memory_bytes(const char *field)
{
    FILE *status = fopen("/proc/self/status", "r");
    uint64_t kib = 0;
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, field, strlen(field)) == 0)
            kib = strtoull(line + strlen(field), NULL, 10);
    if (status)
        fclose(status);
    return kib * KIB;
}

static bool forget_peak(struct error *err)
{
    malloc_trim(0);
    FILE *control = fopen("/proc/self/clear_refs", "w");
    return (control && fputs("5", control) >= 0 && fclose(control) == 0) ||
           fail_errno(err, "cannot reset the peak of memory");
}

static void fill(struct profile *profile, uint64_t samples, uint64_t places, uint64_t span_bytes)
{
    struct module module = {.path = profile_intern_string(profile, "firmware"), .arch = ARCH_ARM};
    struct event event = {.unit = profile_intern_string(profile, UNIT_NANOSECONDS)};
    struct location location = {.module = profile_intern_module(profile, module),
                                .frame = profile_plain_frame(profile, 0, "code"),
                                .flags = LOCATION_HAS_ADDRESS};
    struct sample sample = {
        .weight = NS_PER_MS, .count = 1, .event = profile_intern_event(profile, event)};
    for (uint64_t i = 0; i < samples; i++) {
        location.address = hash_mix(hash_mix(0, i % places), 0) % span_bytes & ~UINT64_C(1);
        sample.stack = profile_intern_stack(profile, 0, profile_intern_location(profile, location));
        profile_add_sample(profile, &sample);
    }
}

static bool measure(char **arguments, struct error *err)
{
    AUTO(profile) *profile = profile_new(err);
    AUTO(output) *out = profile ? output_create(OUTPUT, err) : NULL;
    if (!out)
        return false;
    fill(profile, strtoull(arguments[0], NULL, 0), strtoull(arguments[1], NULL, 0),
         strtoull(arguments[2], NULL, 0));
    if (!profile_finalize(profile, err) || !forget_peak(err))
        return false;

    uint64_t before = memory_bytes("VmRSS:");
    int64_t start_ns = clock_monotonic_ns();
    if (!gmon_write(profile, out, &(struct write_options){0}, err) || !output_flush(out, err))
        return false;
    double seconds = (double)(clock_monotonic_ns() - start_ns) / NS_PER_SECOND;
    struct stat file;
    if (!output_commit(out, err) || stat(OUTPUT, &file) != 0)
        return false;
    printf("%f %" PRIu64 " %jd\n", seconds, memory_bytes("VmHWM:") - before,
           (intmax_t)file.st_size);
    return true;
}

int main(int count, char **arguments)
{
    struct error err = {.message = "usage: gmon_writer SAMPLES PLACES SPAN_BYTES"};
    if (count == 4 && measure(arguments + 1, &err))
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
