#include "store/summary.h"

#include <fcntl.h>

#include "os/clock.h"
#include "os/dir.h"
#include "os/file_owner.h"
#include "store/cairn_file.h"

/* Raise it with any change to what reading, merging or folding makes of the same intervals. */
#define CACHE_VERSION "summary 1 of Cairn " CAIRN_VERSION

/* Where a file system's times are whole seconds, they may be even ones. */
#define COARSEST_TICK_NS (2 * NS_PER_SECOND)

/* A .cairn file follows. In the host's byte order: elsewhere the checksum does not match. */
struct header {
    uint64_t checksum;
    int32_t has_extent, is_too_large; /* if it is, nothing follows */
    int64_t from_ns, to_ns;
};
_Static_assert(sizeof(struct header) == 32, "the stored layout");

void summary_fini(struct summary *summary)
{
    profile_free(TAKE(summary->profile));
}

static void add_to_fingerprint(struct summary_slot *slot, const void *bytes, size_t size)
{
    slot->fingerprint = hash_mix(slot->fingerprint, hash_bytes(bytes, size));
}

void summary_slot_init(struct summary_slot *slot, const char *folder, struct interval_span span,
                       enum detail detail, uint64_t expansion_limit)
{
    *slot = (struct summary_slot){
        .folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
        .name = summary_name_of(span, detail),
        .expansion_limit = expansion_limit,
        .fingerprint = hash_mix(expansion_limit, detail),
        .now_ns = clock_read_ns(CLOCK_REALTIME_COARSE), /* which files' times come from */
    };
    slot->is_usable = slot->folder_fd >= 0;
    slot->mode = S_IRUSR | S_IWUSR | folder_group_access(slot->folder_fd);
    add_to_fingerprint(slot, CACHE_VERSION, sizeof CACHE_VERSION);
}

void summary_slot_fini(struct summary_slot *slot)
{
    fd_close(&slot->folder_fd);
}

static int64_t ns_of(struct timespec time)
{
    return add_saturating(multiply_saturating(time.tv_sec, NS_PER_SECOND), time.tv_nsec);
}

/* A file that changed in this tick of the clock could change again, and keep its time. */
static bool has_stable_time(const struct summary_slot *slot, const struct stat *status)
{
    return ns_of(status->st_ctim) < slot->now_ns - (status->st_ctim.tv_nsec ? 0 : COARSEST_TICK_NS);
}

void summary_slot_add(struct summary_slot *slot, struct interval_span interval)
{
    struct stat status;
    if (!dir_has_file(slot->folder_fd, interval_name_of(interval).text, &status)) {
        slot->is_usable = false;
        return;
    }
    if (!slot->intervals++) {
        slot->owner = status.st_uid;
        slot->group = status.st_gid;
    }
    slot->is_usable &= has_stable_time(slot, &status) && status.st_uid == slot->owner &&
                       status.st_gid == slot->group && status.st_mode & S_IRUSR;
    slot->mode &= status.st_mode | S_IWUSR;
    slot->interval_bytes += (uint64_t)status.st_size;
    const int64_t identity[] = {interval.wall_start_ns, interval.length_ns,
                                (int64_t)status.st_ino, status.st_size,
                                ns_of(status.st_mtim),  ns_of(status.st_ctim)};
    add_to_fingerprint(slot, identity, sizeof identity);
}

static uint64_t checksum_of(struct header header, const struct summary_slot *slot)
{
    header.checksum = slot->fingerprint;
    return hash_bytes(&header, sizeof header);
}

/* Only the intervals' owner is trusted to say what they hold. */
static struct input *open_summary(const struct summary_slot *slot)
{
    struct stat status;
    AUTO_FD fd = dir_open_file(slot->folder_fd, slot->name.text);
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_uid != slot->owner || status.st_mode & ACCESSPERMS & ~slot->mode)
        return NULL;
    return input_from_fd(fd_take(&fd), slot->name.text, NULL);
}

static void note_truncation(void *is_truncated, const char *message)
{
    (void)message;
    *(bool *)is_truncated = true;
}

bool summary_load(struct summary *summary, struct summary_slot *slot)
{
    AUTO(input) *input = slot->is_usable ? open_summary(slot) : NULL;
    if (!input)
        return false;
    struct header header = {0};
    struct cursor in = input_peek(input, sizeof header);
    cursor_copy(&in, &header, sizeof header);
    if (in.failed || header.checksum != checksum_of(header, slot) ||
        !input_skip(input, sizeof header))
        return false;
    if (header.is_too_large) {
        slot->is_usable = false;
        return false;
    }
    bool is_truncated = false;
    const struct monitor monitor = {.warn = note_truncation, .context = &is_truncated};
    AUTO(profile) *profile = profile_new(NULL);
    if (!profile || !profile_file_read(profile, input, slot->expansion_limit, &monitor, NULL) ||
        is_truncated)
        return false;
    *summary = (struct summary){TAKE(profile), {header.has_extent, header.from_ns, header.to_ns}};
    return true;
}

static bool mark_too_large(const struct summary_slot *slot, int fd)
{
    struct header header = {.is_too_large = true};
    header.checksum = checksum_of(header, slot);
    return ftruncate(fd, sizeof header) == 0 &&
           pwrite(fd, &header, sizeof header, 0) == sizeof header;
}

static bool write_summary(const struct summary *summary, const struct summary_slot *slot, int fd)
{
    struct header header = {.has_extent = summary->extent.is_set,
                            .from_ns = summary->extent.from_ns,
                            .to_ns = summary->extent.to_ns};
    header.checksum = checksum_of(header, slot);
    AUTO(output) *out = output_to_fd(fd, slot->name.text, NULL);
    if (!out)
        return false;
    output_write(out, &header, sizeof header);
    AUTO(profile_writer) *writer = profile_writer_new(summary->profile, out, NULL);
    return writer && profile_writer_finish(writer, NULL) &&
           (profile_writer_size(writer) <= slot->interval_bytes / 4 || mark_too_large(slot, fd));
}

/* It is written in place, since a reader passes over one that is not whole. */
void summary_save(const struct summary *summary, const struct summary_slot *slot)
{
    if (!slot->is_usable || (geteuid() != slot->owner && geteuid() != 0))
        return;
    unlinkat(slot->folder_fd, slot->name.text, 0);
    AUTO_FD fd = openat(slot->folder_fd, slot->name.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                        S_IRUSR | S_IWUSR);
    if (fd >= 0 && (fchown(fd, slot->owner, slot->group) != 0 || fchmod(fd, slot->mode) != 0 ||
                    !write_summary(summary, slot, fd)))
        unlinkat(slot->folder_fd, slot->name.text, 0);
}
