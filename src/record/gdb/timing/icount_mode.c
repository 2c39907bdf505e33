#include "record/gdb/timing/icount_mode.h"

#include "base/text.h"
#include "os/procfs.h"
#include "record/gdb/timing/qemu.h"

struct icount_options {
    bool has_shift, is_shift_auto, is_sleep_off;
};

static bool spells_true(const char *value)
{
    return text_equal(value, "on") || text_equal(value, "true") || *value == 'y';
}

/* The shift may stand without its name, and a boolean without its value. */
static void take_setting(struct icount_options *options, bool is_first, char *setting)
{
    const char *name = strsep(&setting, "="), *value = setting;
    if (text_equal(name, "shift") || (is_first && !value)) {
        options->has_shift = true;
        options->is_shift_auto = text_equal(value ? value : name, "auto");
    } else if (text_ends_with(name, "sleep")) {
        options->is_sleep_off = value ? !spells_true(value) : text_equal(name, "nosleep");
    }
}

static bool is_option(const char *word, const char *name)
{
    return text_equal(word + text_starts_with(word, "--"), name);
}

/* A NUL ends each word. Of a setting that is repeated, the last one counts. */
static enum icount_mode parse_command_line(char *words, size_t size)
{
    struct icount_options options = {0};
    const char *previous = "";
    for (char *word = words, *next; word < words + size; previous = word, word = next) {
        next = word + strlen(word) + 1;
        if (is_option(word, "-readconfig"))
            return ICOUNT_UNKNOWN;
        for (char *rest = word; rest && is_option(previous, "-icount");) {
            char *setting = strsep(&rest, ",");
            if (*setting)
                take_setting(&options, setting == word, setting);
            else /* a doubled comma is part of a value, such as a file's name */
                strsep(&rest, ",");
        }
    }
    return !options.has_shift      ? ICOUNT_UNKNOWN
           : options.is_shift_auto ? ICOUNT_AUTO_SHIFT
           : options.is_sleep_off  ? ICOUNT_SLEEP_OFF
                                   : ICOUNT_SLEEP_ON;
}

enum icount_mode icount_mode_read(struct rsp_client *client)
{
    if (!qemu_counts_instructions(client))
        return ICOUNT_NONE;
    SCOPED(buffer) words = {0};
    pid_t thread = qemu_host_thread(client);
    if (!thread || !process_file_read(&words, thread, "cmdline"))
        return ICOUNT_UNKNOWN;
    return parse_command_line((char *)words.bytes, words.size);
}
