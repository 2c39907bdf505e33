#include "store/destination.h"

#include <elf.h>
#include <fcntl.h>

#include "base/text.h"
#include "os/atomic_file.h"
#include "os/dir.h"
#include "store/cairn_file.h"

#define PERF_DATA_MAGIC "PERFILE2"
#define SYSPROF_MAGIC "\x5e\x97\xca\xfd"

enum content {
    CONTENT_NONE, /* no regular file, or one of no bytes */
    CONTENT_EMPTY_RECORDING,
    CONTENT_RECORDING,
    CONTENT_ELF,
    CONTENT_OTHER,
    CONTENT_UNREADABLE, /* so it may be a recording */
};

static enum content content_of_open(int fd)
{
    AUTO(input) *input = input_from_fd(fcntl(fd, F_DUPFD_CLOEXEC, 0), "", NULL);
    if (!input)
        return CONTENT_UNREADABLE;
    struct cursor head = input_peek(input, strlen(PERF_DATA_MAGIC));
    if (profile_file_recognize(head))
        return profile_file_is_empty(input) ? CONTENT_EMPTY_RECORDING : CONTENT_RECORDING;
    if (cursor_starts_with(head, PERF_DATA_MAGIC, strlen(PERF_DATA_MAGIC)) ||
        cursor_starts_with(head, SYSPROF_MAGIC, strlen(SYSPROF_MAGIC)))
        return CONTENT_RECORDING;
    if (cursor_starts_with(head, ELFMAG, SELFMAG))
        return CONTENT_ELF;
    return input_check(input, NULL) ? CONTENT_OTHER : CONTENT_UNREADABLE;
}

static enum content content_of(int folder_fd, const char *name)
{
    struct stat status;
    if (!dir_has_file(folder_fd, name, &status) || !status.st_size)
        return CONTENT_NONE;
    AUTO_FD fd = dir_open_file(folder_fd, name);
    return content_of_open(fd);
}

static enum content earlier_content(const struct safe_path *place)
{
    return content_of(place->folder_fd, place->name);
}

static enum content old_content(const struct safe_path *place)
{
    return content_of(place->folder_fd, old_name_of(place).text);
}

static bool is_recording(enum content content)
{
    return content == CONTENT_EMPTY_RECORDING || content == CONTENT_RECORDING;
}

static bool may_have_samples(enum content content)
{
    return content == CONTENT_RECORDING || content == CONTENT_UNREADABLE;
}

static bool is_kept_as_recording(const struct safe_path *place, enum content earlier)
{
    return may_have_samples(earlier) ||
           (earlier == CONTENT_EMPTY_RECORDING && !may_have_samples(old_content(place)));
}

static bool is_standard_output(const char *path)
{
    return !path || text_equal(path, "-");
}

static bool refuse_input(const char *path, struct error *err)
{
    return fail(err, "cannot write %s: it is an input too; write to another file", path);
}

bool destination_check_inputs(const char *path, const struct file_set *inputs, struct error *err)
{
    if (inputs->failed)
        return fail_memory(err);
    if (is_standard_output(path))
        return !file_set_has(inputs, STDOUT_FILENO, "") || refuse_input("standard output", err);
    SCOPED(safe_path) place;
    if (!safe_path_init(&place, path, err))
        return false;
    if (file_set_has(inputs, place.folder_fd, place.name))
        return refuse_input(path, err);
    enum content earlier = earlier_content(&place);
    if (earlier == CONTENT_ELF)
        return fail(
            err, "cannot write %s: it is a program or other ELF file; write to another file", path);
    return !file_set_has(inputs, place.folder_fd, old_name_of(&place).text) ||
           !is_kept_as_recording(&place, earlier) ||
           fail(err,
                "cannot write %s: the recording there would be kept as %s, which is an input; "
                "write to another file",
                path, old_name_of(&place).text);
}

/* A rename replaces one name and no other hard link, so only paths with that name are checked. */
static void add_if_same_name(struct file_set *files, const char *path,
                             const struct safe_path *place)
{
    if (text_equal(text_base_name(path), place->name))
        file_set_add(files, path);
}

bool destination_check_profile(const char *path, const struct profile *profile, struct error *err)
{
    if (is_standard_output(path))
        return true;
    SCOPED(safe_path) place;
    if (!safe_path_init(&place, path, err))
        return false;
    if (!safe_path_holds_a_file(&place))
        return true;
    SCOPED(file_set) named = {0};
    for (size_t id = 1; id < profile->modules.count; id++)
        add_if_same_name(&named, profile_text(profile, profile->modules.items[id].path), &place);
    for (size_t id = 1; id < profile->frames.count; id++)
        add_if_same_name(&named, profile_text(profile, profile->frames.items[id].file), &place);
    if (!destination_check_inputs(path, &named, err))
        return false;
    return samples_any(&profile->samples) || !may_have_samples(earlier_content(&place)) ||
           fail(err,
                "cannot write %s: it is a recording with samples, and the new profile has none; "
                "write to another file",
                path);
}

void destination_close_recording(int folder_fd, const char *name, mode_t allowed)
{
    struct stat status;
    if (!dir_has_file(folder_fd, name, &status) ||
        !(status.st_mode & ~allowed & (S_IRWXG | S_IRWXO)))
        return;
    /* A hard link may be to a file that the whole machine must read. */
    AUTO_FD fd = dir_open_file(folder_fd, name);
    if (fstat(fd, &status) == 0 && (status.st_nlink == 1 || is_recording(content_of_open(fd))))
        file_close_to_others(fd, allowed);
}

static bool make_kept_file_private(const struct safe_path *place, bool keeps_earlier)
{
    if (keeps_earlier)
        destination_close_recording(place->folder_fd, place->name, 0);
    else if (is_recording(old_content(place)))
        destination_close_recording(place->folder_fd, old_name_of(place).text, 0);
    return keeps_earlier;
}

bool destination_keeps_recording(const struct safe_path *place)
{
    return make_kept_file_private(place, is_kept_as_recording(place, earlier_content(place)));
}

bool destination_keeps_any(const struct safe_path *place)
{
    enum content earlier = earlier_content(place);
    return make_kept_file_private(place, earlier == CONTENT_OTHER || earlier == CONTENT_ELF ||
                                             is_kept_as_recording(place, earlier));
}

bool destination_check_both_kept(const struct safe_path *place, struct error *err)
{
    return earlier_content(place) != CONTENT_OTHER || !may_have_samples(old_content(place)) ||
           fail(err,
                "cannot write %s: it is no recording, and cannot be kept as %s, which is one; "
                "remove either, or write to another file",
                place->name, old_name_of(place).text);
}

bool destination_displaces_samples(const struct safe_path *place)
{
    return may_have_samples(earlier_content(place));
}
