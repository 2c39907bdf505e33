/* Perf maps, with made-up events about real processes that do nothing. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/buffer.h"
#include "os/clock.h"
#include "pipeline/pipeline.h"
#include "support/c/unit.h"

enum { CODE = 0x10000, NOBODY = 65534 };

static const struct mmap_event GENERATED = {CODE, 0x1000, 0, "//anon"};

/* A process that lives until it is ended, and its map. */
struct idler {
    pid_t pid;
    uid_t owner;
    int orders_fd;
    bool has_ended;
    char map_path[32];
};

static void idler_become(struct idler *idler, uid_t owner)
{
    require(write(idler->orders_fd, &owner, sizeof owner) > 0 &&
            read(idler->orders_fd, &idler->owner, sizeof owner) > 0);
}

static struct idler idler_start(void)
{
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    struct idler idler = {fork(), geteuid(), ends[0]};
    require(idler.pid >= 0);
    close(ends[!!idler.pid]);
    for (uid_t owner; !idler.pid;)
        if (read(ends[1], &owner, sizeof owner) <= 0 || setuid(owner) != 0 ||
            write(ends[1], &owner, sizeof owner) <= 0)
            _exit(0);
    snprintf(idler.map_path, sizeof idler.map_path, "/tmp/perf-%d.map", idler.pid);
    unlink(idler.map_path);
    return idler;
}

static void idler_end(struct idler *idler)
{
    if (!idler->has_ended && kill(idler->pid, SIGKILL) == 0)
        waitpid(idler->pid, NULL, 0);
    idler->has_ended = true;
}

static void idler_fini(struct idler *idler)
{
    idler_end(idler);
    fd_close(&idler->orders_fd);
    unlink(idler->map_path);
}

static void name_code(const struct idler *idler, unsigned offset, const char *name)
{
    AUTO_FD fd = open(idler->map_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        fd = open(idler->map_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    require(fd >= 0 && fchown(fd, idler->owner, (gid_t)-1) == 0);
    dprintf(fd, "%x 10 %s\n", CODE + offset, name);
}

struct rig {
    struct profile *profile;
    struct pipeline *pipeline;
};

static struct rig rig_new(const struct monitor *monitor)
{
    struct profile *profile = profile_new(NULL);
    require(profile);
    profile_intern_event(profile, (struct event){0});
    struct pipeline *pipeline =
        pipeline_new(profile, &(struct pipeline_options){.live = true, .monitor = monitor}, NULL);
    require(pipeline);
    return (struct rig){profile, pipeline};
}

static void rig_fini(struct rig *rig)
{
    pipeline_free(rig->pipeline);
    profile_free(rig->profile);
}

static struct task now_in(const struct idler *idler)
{
    return (struct task){clock_monotonic_ns(), idler->pid, idler->pid};
}

static const char *name_at(struct rig *rig, const struct idler *idler, unsigned offset)
{
    const struct profile *profile = rig->profile;
    pipeline_add_sample(rig->pipeline, &(struct raw_sample){now_in(idler), .has_address = true,
                                                            .address = CODE + offset});
    require(pipeline_symbolize(rig->pipeline, SYMBOLIZE_LINES, NULL));
    stack_id stack = profile->samples.stack[profile->samples.rows - 1];
    frame_id frame = profile->locations.items[profile->stacks.items[stack].location].frame;
    return profile_text(profile,
                        profile->functions.items[profile->frames.items[frame].function].full_name);
}

TEST(a_child_has_the_code_that_its_parent_had_at_the_fork)
{
    SCOPED(rig) rig = rig_new(NULL);
    SCOPED(idler) parent = idler_start();
    SCOPED(idler) child = idler_start();
    pipeline_map(rig.pipeline, now_in(&parent), &GENERATED);
    name_code(&parent, 0x00, "inherited");
    name_code(&parent, 0x10, "replaced");
    pipeline_fork(rig.pipeline, now_in(&child), parent.pid, parent.pid);
    name_code(&parent, 0x00, "the parent's second");
    name_code(&parent, 0x20, "the parent's later");
    name_code(&child, 0x10, "own");
    assert_string_equal(name_at(&rig, &parent, 0x20), "the parent's later");
    pipeline_exec(rig.pipeline, now_in(&parent), "another");

    assert_string_equal(name_at(&rig, &child, 0x00), "inherited");
    assert_string_equal(name_at(&rig, &child, 0x10), "own");
    assert_string_equal(name_at(&rig, &child, 0x20), "[jit]");
}

static void keep_warning(void *text, const char *message)
{
    buffer_put_text(text, message);
}

TEST(another_users_map_serves_if_its_process_was_seen_alive)
{
    if (geteuid() != 0)
        skip(); /* only root can start another user's process */
    SCOPED(buffer) warnings = {0};
    const struct monitor monitor = {.warn = keep_warning, .context = &warnings};
    SCOPED(rig) rig = rig_new(&monitor);
    for (int is_seen = 1; is_seen >= 0; is_seen--) {
        SCOPED(idler) brief = idler_start();
        idler_become(&brief, NOBODY);
        name_code(&brief, 0, "listed");
        if (is_seen)
            pipeline_hold_file(rig.pipeline, brief.pid, &GENERATED);
        idler_end(&brief);
        pipeline_map(rig.pipeline, now_in(&brief), &GENERATED);
        assert_string_equal(name_at(&rig, &brief, 0), is_seen ? "listed" : "[jit]");
    }
    assert_contains(buffer_text(&warnings), "ended before");
}

TEST(a_process_may_change_its_user_before_it_writes_a_map)
{
    if (geteuid() != 0)
        skip(); /* only root can */
    SCOPED(rig) rig = rig_new(NULL);
    SCOPED(idler) worker = idler_start();
    pipeline_map(rig.pipeline, now_in(&worker), &GENERATED);
    idler_become(&worker, NOBODY);
    name_code(&worker, 0, "listed");
    assert_string_equal(name_at(&rig, &worker, 0), "listed");
}

RUN_TESTS(cmocka_unit_test(a_process_may_change_its_user_before_it_writes_a_map),
          cmocka_unit_test(a_child_has_the_code_that_its_parent_had_at_the_fork),
          cmocka_unit_test(another_users_map_serves_if_its_process_was_seen_alive));
