#include "format/intervals.h"

#include "format/interval_part.h"
#include "os/ordered_work.h"
#include "query/filter/time_range.h"

/* Files this near the range are read too: the time in a name is rounded, and a wait may start
 * before its file. */
#define SLACK_NS NS_PER_SECOND

/* A block is the intervals of one folder that start in one day, or one hour, of UTC. */
static const int64_t BLOCK_NS[] = {86400 * NS_PER_SECOND, 3600 * NS_PER_SECOND};

enum {
    LEAST_FILES_OF_BLOCK = 8,   /* fewer are not worth adding up apart */
    LEAST_TIMELINE_STEPS = 128, /* a sum covers at most 1/128 of a timeline */
};

struct run {
    struct interval_file *first, *end;
};

struct loader {
    const struct read_options *options;
    const struct profile_sum *whole;
    int64_t wanted_ns;       /* the length of all the files in the range */
    size_t wanted, done;     /* numbers of those */
    size_t read, unreadable; /* files */
};

/* What parts are added to: the whole, or a block. */
struct target {
    struct loader *loader;
    struct profile_sum *sum;
    struct wall_range extent; /* of its samples */
    bool is_incomplete;       /* a file was left out or cut short, as the next reader must learn */
};

void profile_sum_fini(struct profile_sum *sum)
{
    merged_fini(&sum->merged);
    folding_fini(&sum->folding);
}

bool profile_sum_take(struct profile_sum *sum, struct profile *part, struct error *err)
{
    if (!merged_take(&sum->merged, part, err))
        return false;
    folding_update(&sum->folding, sum->merged.profile);
    return profile_check(sum->merged.profile, err);
}

static struct target new_target(struct loader *loader, struct profile_sum *sum)
{
    return (struct target){loader, sum, {true, INT64_MAX, INT64_MIN}};
}

static bool is_whole(const struct target *target)
{
    return target->sum == target->loader->whole;
}

/* How far a part of that length may be folded by itself. A timeline takes single samples until it
 * has too many. */
static enum detail detail_of_part(const struct target *target, int64_t length_ns)
{
    const struct folding *folding = &target->sum->folding;
    if (detail_has(folding->detail, DETAIL_SLICES))
        return DETAIL_SAMPLES;
    if (!detail_has(folding->detail, DETAIL_TIMELINE))
        return folding->detail;
    return folding_has_coarsened(folding) &&
                   length_ns <= target->loader->wanted_ns / LEAST_TIMELINE_STEPS
               ? DETAIL_THREADS
               : DETAIL_SAMPLES;
}

/* Takes over the part's profile. Merging it into an empty one drops what no sample reaches, and
 * all that tells a sum which was saved from one which was not. */
static bool take(struct target *target, struct summary *part, const char *folder, bool is_block,
                 struct error *err)
{
    struct merged *merged = &target->sum->merged;
    if (!target->loader->options->event_count &&
        !merged_check_input(merged, part->profile, folder, err))
        return false;
    if (!merged->profile && (is_block || !is_whole(target)) &&
        !(merged->profile = profile_new(err)))
        return false;
    target->extent = wall_range_join(target->extent, part->extent);
    return profile_sum_take(target->sum, TAKE(part->profile), err);
}

static bool advance(struct loader *loader, size_t files, struct error *err)
{
    loader->done = MIN(loader->done + files, loader->wanted);
    return monitor_step(loader->options->monitor, "reading", loader->done, loader->wanted, err);
}

static void warn_of_part(struct loader *loader, struct interval_part *part)
{
    int code = part->failure.system_code;
    bool was_deleted_or_is_new = code == ENOENT || code == ENODATA;
    if (part->content.profile && part->warning.size)
        monitor_warn(loader->options->monitor, "%s", buffer_text(&part->warning));
    else if (!part->content.profile && !was_deleted_or_is_new && !loader->unreadable++)
        monitor_warn(loader->options->monitor, "left out: %s", part->failure.message);
}

/* Files that are read side by side. */
struct batch {
    struct target *target;
    struct interval_file *files;
    enum detail detail;
    struct wall_range range;
};

static void *read_file(void *context, size_t job)
{
    const struct batch *batch = context;
    const struct interval_file *file = &batch->files[job];
    return interval_part_new(
        (struct interval_request){file->folder, file->span, batch->detail, batch->range},
        batch->target->loader->options);
}

static bool take_file(void *context, size_t job, void *result, struct error *err)
{
    const struct batch *batch = context;
    struct interval_file *file = &batch->files[job];
    struct loader *loader = batch->target->loader;
    struct interval_part *part = result;
    if (!part->content.profile &&
        (part->failure.kind != ERROR_FAILURE || is_resource_error(part->failure.system_code)))
        return fail_as(err, &part->failure);
    if (!file->has_warned)
        warn_of_part(loader, part);
    file->has_warned = !part->content.profile || part->warning.size;
    batch->target->is_incomplete |= file->has_warned;
    loader->read += part->content.profile != NULL;
    return advance(loader, 1, err) && (!part->content.profile || take(batch->target, &part->content,
                                                                      file->folder, false, err));
}

static void release_file(void *result)
{
    interval_part_free(result);
}

static bool add_files(struct target *target, struct run run, enum detail detail, struct error *err)
{
    struct batch batch = {target, run.first, detail, target->sum->folding.range};
    const struct ordered_work work = {(size_t)(run.end - run.first), &batch, read_file, take_file,
                                      release_file};
    return ordered_work_run(&work, err);
}

static bool add_wanted_files(struct target *target, struct run rest, struct error *err)
{
    for (struct run run = {rest.first, rest.first}; run.end < rest.end; run.first = run.end) {
        while (++run.end < rest.end && run.end->is_wanted == run.first->is_wanted &&
               run.end->span.length_ns == run.first->span.length_ns)
            continue;
        if (run.first->is_wanted &&
            !add_files(target, run, detail_of_part(target, run.first->span.length_ns), err))
            return false;
    }
    return true;
}

static struct interval_span block_span(const struct interval_file *file, size_t level)
{
    int64_t start_ns = file->span.wall_start_ns;
    return (struct interval_span){start_ns - start_ns % BLOCK_NS[level], BLOCK_NS[level]};
}

static struct run first_block(struct run run, size_t level)
{
    struct run block = {run.first, run.first};
    while (block.end < run.end && block.end->operand == run.first->operand &&
           block_span(block.end, level).wall_start_ns == block_span(run.first, level).wall_start_ns)
        block.end++;
    return block;
}

/* A day that has only one hour is no more than that hour. */
static bool has_own_sum(const struct target *target, struct run block, size_t level)
{
    if (!summaries_serve(detail_of_part(target, BLOCK_NS[level])) ||
        block.end - block.first < LEAST_FILES_OF_BLOCK ||
        (level + 1 < COUNT_OF(BLOCK_NS) && first_block(block, level + 1).end == block.end))
        return false;
    for (const struct interval_file *file = block.first; file < block.end; file++)
        if (!file->is_wanted ||
            !wall_range_is_within(interval_span_range(file->span), target->sum->folding.range))
            return false;
    return true;
}

static bool add_blocks(struct target *target, struct run run, size_t level, struct error *err);

/* Fills an empty summary, which is left without a profile if no file can be read. */
static bool sum_block(struct summary *summary, struct target *parent, struct run block,
                      size_t level, struct error *err)
{
    struct loader *loader = parent->loader;
    SCOPED(profile_sum) sum = {.folding = {detail_of_part(parent, BLOCK_NS[level])}};
    SCOPED(summary_slot) slot;
    summary_slot_init(&slot, block.first->folder, block_span(block.first, level),
                      sum.folding.detail, loader->options->expansion_limit);
    for (const struct interval_file *file = block.first; file < block.end; file++)
        summary_slot_add(&slot, file->span);
    if (summary_load(summary, &slot))
        return advance(loader, slot.intervals, err);
    struct target own = new_target(loader, &sum);
    if (!add_blocks(&own, block, level + 1, err))
        return false;
    *summary = (struct summary){merged_profile(&sum.merged), own.extent};
    sum.merged.profile = NULL;
    parent->is_incomplete |= own.is_incomplete;
    if (!own.is_incomplete)
        summary_save(summary, &slot);
    return true;
}

static bool add_block(struct target *target, struct run block, size_t level, struct error *err)
{
    SCOPED(summary) summary = {0};
    if (has_own_sum(target, block, level)) {
        if (!sum_block(&summary, target, block, level, err))
            return false;
        if (wall_range_is_within(summary.extent, target->sum->folding.range))
            return !summary.profile || take(target, &summary, block.first->folder, true, err);
        summary_fini(&summary);
    }
    return add_blocks(target, block, level + 1, err);
}

/* Recurs once for each level of blocks. */
static bool add_blocks(struct target *target, struct run run, size_t level, struct error *err)
{
    if (level == COUNT_OF(BLOCK_NS))
        return add_wanted_files(target, run, err);
    while (run.first < run.end) {
        struct run block = first_block(run, level);
        if (!add_block(target, block, level, err))
            return false;
        run.first = block.end;
    }
    return true;
}

/* --from and --to count from the start of the whole recording, or back from its end, and so do
 * slices. So the first and the last readable file are always read. `rest` keeps the others. */
static bool add_first_and_last(struct target *whole, struct run *rest, struct error *err)
{
    while (rest->first < rest->end && whole->loader->read < 2) {
        struct interval_file *file = whole->loader->read ? --rest->end : rest->first++;
        if (!add_files(whole, (struct run){file, file + 1}, DETAIL_SAMPLES, err))
            return false;
    }
    return true;
}

static bool find_range(struct target *whole, struct run *rest, struct error *err)
{
    const struct read_options *options = whole->loader->options;
    if (!options->from && !options->to && !detail_has(options->detail, DETAIL_SLICES))
        return true;
    if (!add_first_and_last(whole, rest, err))
        return false;
    const struct profile *profile = merged_profile(&whole->sum->merged);
    struct time_range range;
    if (!profile)
        return true;
    if (!time_range_parse(profile, options->from, options->to, &range, err))
        return false;
    whole->sum->folding.range = time_range_on_wall(profile, range);
    return true;
}

static void mark_wanted(struct loader *loader, struct run run, struct wall_range range)
{
    for (struct interval_file *file = run.first; file < run.end; file++) {
        struct wall_range own = interval_span_range(file->span);
        file->is_wanted = !range.is_set || (add_saturating(own.from_ns, -SLACK_NS) < range.to_ns &&
                                            add_saturating(own.to_ns, SLACK_NS) > range.from_ns);
        loader->wanted += file->is_wanted;
        loader->wanted_ns =
            add_saturating(loader->wanted_ns, file->is_wanted ? file->span.length_ns : 0);
    }
}

static int by_start(const void *left, const void *right)
{
    const struct interval_file *a = left, *b = right;
    return COMPARE(a->span.wall_start_ns, b->span.wall_start_ns);
}

static int by_folder_and_start(const void *left, const void *right)
{
    const struct interval_file *a = left, *b = right;
    return a->operand != b->operand ? COMPARE(a->operand, b->operand) : by_start(a, b);
}

bool intervals_load(struct profile_sum *whole, struct interval_file *files, size_t count,
                    const struct read_options *options, struct error *err)
{
    struct loader loader = {options, whole};
    struct target target = new_target(&loader, whole);
    struct run rest = {files, files + count};
    array_sort(files, count, sizeof *files, by_start);
    if (!find_range(&target, &rest, err))
        return false;
    whole->folding.detail = options->detail;
    mark_wanted(&loader, rest, whole->folding.range);
    array_sort(files, count, sizeof *files, by_folder_and_start);
    if (!add_blocks(&target, (struct run){files, files + count}, 0, err))
        return false;
    if (loader.unreadable > 1)
        monitor_warn(options->monitor, "left out: %zu more of the intervals",
                     loader.unreadable - 1);
    return whole->merged.profile ||
           fail(err, "%s: no interval has a sample to read; %s", files->folder,
                loader.unreadable ? "check its files" : "let the recording run a second");
}
