#include "cli/record/progress.h"

#include <stdio.h>
#include <sys/inotify.h>
#include <termios.h>

#include "base/quantity.h"
#include "base/text.h"
#include "format/format.h"
#include "os/clock.h"
#include "record/gdb/gdb_recorder.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define SILENCE_NS (3 * NS_PER_SECOND)

enum { MARGIN_COLUMNS = 44 };

void progress_init(struct progress *progress, struct console *console, bool shares_terminal)
{
    *progress = (struct progress){console, shares_terminal, .writes_fd = -1};
    if (!console->is_terminal || !shares_terminal)
        return;
    progress->writes_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    inotify_add_watch(progress->writes_fd, "/proc/self/fd/2", IN_MODIFY);
}

/* Since the last call. */
static bool terminal_was_written(const struct progress *progress)
{
    char events[1024];
    return read(progress->writes_fd, events, sizeof events) > 0;
}

/* Not in the background, and not while an editor, a pager or a password prompt has it. */
static bool terminal_is_free(void)
{
    struct termios modes;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return (foreground < 0 || foreground == getpgrp()) && tcgetattr(STDERR_FILENO, &modes) == 0 &&
           modes.c_lflag & ICANON && modes.c_lflag & ECHO;
}

/* At the right edge, with the cursor left where the command has it. */
static void write_in_margin(struct progress *progress, const char *text)
{
    unsigned width = terminal_width(STDERR_FILENO);
    if (width <= MARGIN_COLUMNS)
        return;
    fprintf(stderr, SAVE_CURSOR "\033[%uG%*.*s" RESTORE_CURSOR, width - MARGIN_COLUMNS,
            MARGIN_COLUMNS, MARGIN_COLUMNS, text);
    progress->shown = *text;
    terminal_was_written(progress);
}

/* A line that scrolled away would stay on the screen, so it waits while the command talks. */
static void show_beside_command(struct progress *progress, const char *text)
{
    int64_t now_ns = clock_monotonic_ns();
    if (terminal_was_written(progress)) {
        progress->quiet_from_ns = now_ns + SILENCE_NS;
        progress->shown = false;
    }
    if (now_ns >= progress->quiet_from_ns)
        write_in_margin(progress, text);
}

void progress_show(void *context, const struct recording *recording)
{
    struct progress *progress = context;
    const struct recording_totals *totals = recording_totals(recording);
    if (!progress->console->is_terminal || !terminal_is_free())
        return;
    SCOPED(buffer) line = {0};
    buffer_printf(&line, "cairn: %.1f s, %s samples", (double)totals->duration_ns / NS_PER_SECOND,
                  quantity_count((int64_t)totals->walks.samples).text);
    if (totals->losses.lost)
        buffer_printf(&line, ", %s lost", quantity_count((int64_t)totals->losses.lost).text);
    if (progress->shares_terminal) {
        show_beside_command(progress, buffer_text(&line));
        return;
    }
    buffer_put_text(&line, "; Ctrl-C ends the recording");
    console_status(progress->console, buffer_text(&line));
}

void progress_fini(struct progress *progress)
{
    if (progress->shown && !terminal_was_written(progress))
        write_in_margin(progress, "");
    console_status(progress->console, "");
    fd_close(&progress->writes_fd);
}

/* Where a terminal would break the line in a word, it is broken between clauses. */
static void say_clauses(struct console *console, const char *text)
{
    size_t width = console->is_terminal ? terminal_width(STDERR_FILENO) : SIZE_MAX;
    const char *line = text;
    for (const char *gap = strstr(text, "; "), *next; gap; gap = next) {
        next = strstr(gap + 1, "; ");
        if (strlen("cairn: ") + (next ? (size_t)(next - line) : strlen(line)) > width) {
            console_say(console, "%.*s", (int)(gap - line), line);
            line = gap + strlen("; ");
        }
    }
    console_say(console, "%s", line);
}

/* The figures alone would leave a first-time user with no next step. */
static void explain_shortfall(struct console *console, const struct recording *recording)
{
    const struct walk_counts *walks = &recording_totals(recording)->walks;
    const struct module *missing = profile_first_missing_module(recording_profile(recording));
    if (!walks->samples && !recording_totals(recording)->losses.lost &&
        !recording_has_warned(recording) &&
        recording_totals(recording)->weight < NS_PER_SECOND / 10)
        say_clauses(console,
                    recording_has_paused(recording)
                        ? "the target ran only while the recording was paused; SIGUSR1 resumes it"
                        : "the target was idle, or ended too soon; give it more work, or sample "
                          "more often");
    else if (missing && walks->ends[WALK_BROKEN] * 100 > walks->samples)
        console_say(console,
                    "no stack can pass %s, which was gone or unreadable; keep it in place, or "
                    "record with sudo",
                    profile_text(recording_profile(recording), missing->path));
}

static void explain_ending(struct console *console, const char *path)
{
    const struct format *implied = format_for_output(NULL, path, NULL);
    if (implied && !text_equal(implied->name, "cairn"))
        console_say(console,
                    "that is a .cairn file, whatever its name; `cairn export -f %s` converts it",
                    implied->name);
}

void progress_summarize(struct console *console, const struct recording *recording,
                        const char *path)
{
    const struct recording_totals *totals = recording_totals(recording);
    SCOPED(buffer) line = {0};
    buffer_printf(
        &line, "%s sample%s in %s, %s lost", quantity_count((int64_t)totals->walks.samples).text,
        totals->walks.samples == 1 ? "" : "s", quantity_duration((double)totals->duration_ns).text,
        quantity_count((int64_t)totals->losses.lost).text);
    if (totals->losses.throttled_ns)
        buffer_printf(&line, ", throttled for %s",
                      quantity_duration((double)totals->losses.throttled_ns).text);
    if (walk_counts_whole(&totals->walks) > totals->walks.ends[WALK_UNKNOWN]) {
        buffer_put_text(&line, "; stacks ");
        walk_counts_describe(&totals->walks, &line);
    }
    say_clauses(console, buffer_text(&line));
    if (state_times_have_waits(&totals->times)) {
        buffer_clear(&line);
        state_times_describe(&totals->times, &line);
        console_say(console, "thread time: %s", buffer_text(&line));
    }
    if (totals->heap_bytes)
        console_say(console, "heap: %s allocated; `cairn heap` shows by whom",
                    quantity_bytes((double)totals->heap_bytes).text);

    buffer_clear(&line);
    gdb_summarize(recording_profile(recording), &line);
    if (line.size)
        say_clauses(console, buffer_text(&line));
    explain_shortfall(console, recording);
    if (!path || !totals->files)
        return;
    buffer_clear(&line);
    if (totals->files > 1)
        buffer_printf(&line, " in %s files", quantity_count((int64_t)totals->files).text);
    console_say(console, "wrote %s%s to %s", quantity_bytes((double)totals->file_bytes).text,
                buffer_text(&line), text_equal(path, "-") ? "standard output" : path);
    explain_ending(console, path);
}
