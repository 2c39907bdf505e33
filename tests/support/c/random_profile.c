#include "support/c/random_profile.h"

#include <inttypes.h>
#include <stdio.h>

#include "profile/pseudo_frames.h"
#include "query/stacks.h"
#include "support/c/unit.h"

static string_id numbered(struct profile *profile, const char *prefix, uint64_t number)
{
    char text[64];
    snprintf(text, sizeof text, "%s%" PRIu64, prefix, number);
    return profile_intern_string(profile, text);
}

static frame_id random_frame(struct profile *profile, uint64_t *seed, module_id module,
                             frame_id outer)
{
    uint64_t number = random_below(seed, 20);
    struct function function = {
        .linkage_name = numbered(profile, "_Z1f", number),
        .full_name = number % 2 ? numbered(profile, "f<\"\033>", number) : 0,
        .module = module,
        .file = numbered(profile, "file.c", number % 3),
        .line = (uint32_t)number,
    };
    struct frame frame = {profile_intern_function(profile, function), function.file,
                          (uint32_t)random_below(seed, 4), outer, false};
    return profile_intern_frame(profile, frame);
}

static location_id random_location(struct profile *profile, uint64_t *seed)
{
    uint64_t number = random_below(seed, 4);
    bool is_later = number == 3; /* with a kind and a flag of a later release */
    struct module module = {numbered(profile, "/lib/m", number), numbered(profile, "abc", number),
                            .kind = is_later ? 200 : (uint8_t)number,
                            .elf_minus_offset = number << 62};
    struct location location = {
        .address = random_below(seed, 8) - 4,
        .module = profile_intern_module(profile, module),
        .kind = module.kind,
        .flags = (uint8_t)(random_below(seed, 8) | is_later << 7),
    };
    do
        location.frame = random_frame(profile, seed, location.module, location.frame);
    while (!random_below(seed, 3));
    return profile_intern_named_location(profile, location);
}

static thread_id random_thread(struct profile *profile, uint64_t *seed)
{
    size_t count = profile->threads.count;
    if (random_below(seed, 8))
        return (thread_id)random_below(seed, count);
    struct process process = {(int32_t)count, -1, numbered(profile, "process", count),
                              .start_ns = -(int64_t)count};
    struct thread thread = {(int32_t)count + 1, profile_add_process(profile, process),
                            numbered(profile, "thread", count)};
    return profile_add_thread(profile, thread);
}

static label_id random_labels(struct profile *profile, uint64_t *seed)
{
    struct sample_label labels[3];
    size_t count = random_below(seed, 2) * random_below(seed, 4);
    for (size_t i = 0; i < count; i++) {
        labels[i] = (struct sample_label){numbered(profile, "key", random_below(seed, 3))};
        labels[i].kind = (uint8_t)random_below(seed, LABEL_OBJECT + 2);
        labels[i].text = numbered(profile, "text", random_below(seed, 2));
        labels[i].number = labels[i].kind == LABEL_NUMBER ? (int64_t)random_below(seed, 3) - 1 : 0;
    }
    return profile_intern_labels(profile, labels, count);
}

void random_profile_grow(struct profile *profile, uint64_t *seed, size_t samples)
{
    profile->has_times = true;
    while (samples--) {
        location_id locations[5];
        size_t depth = random_below(seed, 6);
        for (size_t i = 0; i < depth; i++)
            locations[i] = random_location(profile, seed);
        struct event event = {numbered(profile, "event", random_below(seed, 2)),
                              profile_intern_string(profile, UNIT_COUNT), .shown = true};
        struct sample sample = {.event = profile_intern_event(profile, event)};
        sample.time_ns = (int64_t)random_below(seed, 1000000);
        sample.weight = (int64_t)random_below(seed, 1000) - 100;
        sample.thread = random_thread(profile, seed);
        sample.count = 1 + (uint32_t)random_below(seed, 3);
        sample.cpu = (uint16_t)(random_below(seed, 3) - 1);
        sample.end = random_below(seed, WALK_END_COUNT + 1);
        sample.state = random_below(seed, STATE_COUNT + 1);
        sample.labels = random_labels(profile, seed);
        sample.guessed = random_below(seed, 2);
        sample.duration_ns = sample.state ? (int64_t)random_below(seed, 1000) : 0;
        sample.stack = profile_build_stack(profile, locations, depth, &sample.end, sample.state);
        profile_add_sample(profile, &sample);
    }
    require(profile_finalize(profile, NULL));
}

static void spell_step(const struct profile *profile, struct stack_step step, struct buffer *text)
{
    const struct location *location = &profile->locations.items[step.location];
    const struct module *module = &profile->modules.items[location->module];
    const struct frame *frame = &profile->frames.items[step.frame];
    const struct function *function = &profile->functions.items[frame->function];
    buffer_printf(text, " [%s %s %s:%u | %s:%u %d | %" PRIx64 " %d %d | %s %s %" PRIx64 "]",
                  profile_text(profile, function->linkage_name),
                  profile_text(profile, function->full_name), profile_text(profile, function->file),
                  function->line, profile_text(profile, frame->file), frame->line, frame->inlined,
                  location->address, location->kind, location->flags,
                  profile_text(profile, module->path), profile_text(profile, module->build_id),
                  module->elf_minus_offset);
}

void spell_sample(const struct profile *profile, size_t row, struct buffer *text)
{
    struct sample sample = samples_get(&profile->samples, row);
    const struct thread *thread = &profile->threads.items[sample.thread];
    const struct process *process = &profile->processes.items[thread->process];
    const struct event *event = &profile->events.items[sample.event];
    buffer_printf(text, "%" PRId64 " %g %" PRId64 " %s %u %u %d %d %d %s/%d/%d %s/%d",
                  profile->wall_start_ns + sample.time_ns,
                  (double)sample.weight / (double)event->scale, sample.duration_ns,
                  profile_text(profile, event->name), sample.count, sample.cpu, sample.end,
                  sample.state, sample.guessed, profile_text(profile, process->name), process->pid,
                  process->parent_pid, profile_text(profile, thread->name), thread->tid);
    for (label_id id = sample.labels; id; id = profile->labels.items[id].next) {
        const struct sample_label *label = &profile->labels.items[id];
        buffer_printf(text, " {%s %d %s %" PRId64 "}", profile_text(profile, label->key),
                      label->kind, profile_text(profile, label->text), label->number);
    }
    SCOPED(stack_steps) steps = {0};
    require(stack_steps_read(&steps, profile, sample.stack));
    for (size_t i = 0; i < steps.rows.count; i++)
        spell_step(profile, steps.rows.items[i], text);
    buffer_put_byte(text, '\n');
}

void spell_samples(const struct profile *profile, struct buffer *text)
{
    for (size_t row = 0; row < profile->samples.rows; row++)
        spell_sample(profile, row, text);
}
