#include "cli/record/push.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/quantity.h"
#include "base/text.h"
#include "cli/input_options.h"
#include "push/otel_variables.h"
#include "push/services.h"

#define NO_PROTOCOL UINT_MAX

static const char *const PROTOCOLS[] = {
    [PROTOCOL_PYROSCOPE] = "pyroscope", [PROTOCOL_OTLP] = "otlp", NULL};

void push_fini(struct push *push)
{
    pusher_free(push->pusher);
    server_url_fini(&push->address);
    labels_fini(&push->labels);
    credentials_fini(&push->secrets);
    buffer_fini(&push->systemd_secrets_path);
    buffer_fini(&push->state_folder);
}

static bool option_label(const char *text, void *target, struct error *err)
{
    return labels_parse(target, text, err);
}

struct push_specs push_specs(struct push *push)
{
    push->protocol = (struct option_choice){PROTOCOLS, NO_PROTOCOL};
    return (struct push_specs){{
        {"push", 0, "URL", option_text, &push->url,
         "send each interval to Grafana Pyroscope or an OpenTelemetry Collector; otlp in place of "
         "URL is OTEL_EXPORTER_OTLP_ENDPOINT; implies --every 15, and needs no -o"},
        {"push-protocol", 0, "NAME", option_choice, &push->protocol,
         "pyroscope or otlp; the first, unless URL ends in OTLP's route"},
        {"label", 0, "KEY=VALUE", option_label, &push->labels,
         "label the profile; " LABEL_HOST " and " LABEL_SERVICE " have defaults with --push"},
        {"push-credentials", 0, "FILE", option_text, &push->secrets_path,
         "NAME=VALUE lines, in place of the variables CAIRN_PUSH_USER, CAIRN_PUSH_PASSWORD, "
         "CAIRN_PUSH_TOKEN and CAIRN_PUSH_TENANT"},
        {"push-ca", 0, "FILE", option_text, &push->settings.authorities,
         "trust these PEM certificates, in place of the system's"},
        {"push-queue", 0, "SIZE", option_size, &push->queue_bytes,
         "how much may wait on disk for the server (64M)"},
        include_spec(&push->include),
        {0},
    }};
}

/* NULL unless it holds an absolute path. */
static const char *folder_in(const char *variable)
{
    const char *path = getenv(variable);
    return path && *path == '/' ? path : NULL;
}

static bool find_systemd_secrets(struct push *push, struct error *err)
{
    const char *folder = folder_in("CREDENTIALS_DIRECTORY");
    if (push->secrets_path || !folder)
        return true;
    struct buffer *path = &push->systemd_secrets_path;
    buffer_printf(path, "%s/cairn-push", folder);
    if (access(buffer_text(path), F_OK) == 0)
        push->secrets_path = buffer_text(path);
    return !path->failed || fail_memory(err);
}

static bool find_server(struct push *push, struct error *err)
{
    unsigned chosen = push->protocol.chosen;
    if (text_equal(push->url, PROTOCOLS[PROTOCOL_OTLP]) && chosen != PROTOCOL_PYROSCOPE)
        return otel_read_endpoint(&push->address, err);
    enum protocol protocol = chosen == NO_PROTOCOL ? protocol_of_url(push->url) : chosen;
    if (server_url_parse(&push->address, push->url, protocol, err))
        return true;
    if (err->kind == ERROR_USAGE)
        error_prefix(err, "--push");
    return false;
}

bool push_prepare(struct push *push, struct error *err)
{
    if (push_is_wanted(push))
        return find_server(push, err) && credentials_take_environment(&push->secrets, err) &&
               find_systemd_secrets(push, err) &&
               (push->address.protocol != PROTOCOL_OTLP ||
                otel_read_settings(&push->settings, &push->secrets, &push->is_uncompressed, err));
    return !(push->secrets_path || push->settings.authorities || push->queue_bytes ||
             push->include || push->protocol.chosen != NO_PROTOCOL) ||
           fail_usage(err, "--push-protocol, --push-credentials, --push-ca, --push-queue and "
                           "--include are for a server; add --push URL, or leave them out");
}

static void name_cgroup(const char *path, struct buffer *name)
{
    SCOPED(buffer) trimmed = {0};
    buffer_put_text(&trimmed, path);
    while (trimmed.size && trimmed.bytes[trimmed.size - 1] == '/')
        trimmed.size--;
    path = buffer_text(&trimmed);
    bool holds_many =
        text_ends_with(path, ".slice") || text_ends_with(path, "/cgroup") || !trimmed.size;
    if (!holds_many && !service_of_cgroup(path, name))
        buffer_put_text(name, text_base_name(path));
}

/* Nothing, for a target that may hold many services. */
static void name_service(const struct record_request *request, struct buffer *name)
{
    if (request->command)
        buffer_put_text(name, text_base_name(request->command[0]));
    else if (request->firmware.address || request->swo_address)
        buffer_put_text(name, text_base_name(request->firmware.elf));
    else if (request->processes.cgroup)
        name_cgroup(request->processes.cgroup, name);
    else if (request->pids.count == 1)
        service_of_pid(request->pids.items[0], name);
}

static bool add_default_labels(struct push *push, const struct record_request *request,
                               struct error *err)
{
    struct labels *labels = &push->labels;
    if (push->address.protocol == PROTOCOL_OTLP && !otel_read_resource(labels, err))
        return false;
    struct utsname system;
    if (uname(&system) == 0 && !labels_set_default(labels, LABEL_HOST, system.nodename, err))
        return false;
    SCOPED(buffer) service = {0};
    if (!labels_value(labels, LABEL_SERVICE))
        name_service(request, &service);
    if (service.failed)
        return fail_memory(err);
    return !service.size || labels_set(labels, LABEL_SERVICE, buffer_text(&service), err);
}

/* Under sudo, HOME may be another user's. */
static bool name_state_folder(struct buffer *path, struct error *err)
{
    const char *units = folder_in("STATE_DIRECTORY"); /* a list */
    const char *state = folder_in("XDG_STATE_HOME"), *home = folder_in("HOME");
    if (units)
        buffer_put(path, units, strcspn(units, ":"));
    else if (geteuid() == 0)
        buffer_put_text(path, "/var/spool/cairn");
    else if (state)
        buffer_printf(path, "%s/cairn", state);
    else if (home)
        buffer_printf(path, "%s/.local/state/cairn", home);
    else
        return fail(err, "no folder for the queue of --push: HOME is not set; add -o DIR");
    return !path->failed || fail_memory(err);
}

/* Makes the folders on the way too. */
static int open_state_folder(struct buffer *path, struct error *err)
{
    if (!name_state_folder(path, err))
        return -1;
    buffer_text(path);
    char *text = (char *)path->bytes;
    for (char *slash = text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(text, S_IRWXU);
    }
    bool exists = mkdir(text, S_IRWXU) == 0 || errno == EEXIST;
    int fd = exists ? open(text, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0)
        error_set(err, ERROR_FAILURE, "cannot keep the queue of --push in %s: %m; add -o DIR",
                  text);
    return fd;
}

static void label_profile(struct profile *profile, const struct labels *labels)
{
    for (size_t i = 0; i < labels->list.count; i++) {
        const struct label *label = &labels->list.items[i];
        if (*label->value)
            profile_set_property(profile, PROPERTY_LABEL, label->name, label->value);
    }
}

bool push_start(struct push *push, const struct record_request *request,
                struct recording *recording, const char *folder, struct error *err)
{
    label_profile(recording_profile(recording), &push->labels);
    if (!push_is_wanted(push))
        return true;
    AUTO_FD state_fd = folder ? -1 : open_state_folder(&push->state_folder, err);
    if ((!folder && state_fd < 0) || !add_default_labels(push, request, err))
        return false;
    const struct pusher_options options = {
        .server = {&push->address, push->settings, &push->secrets, push->secrets_path,
                   recording_monitor(recording)},
        .labels = &push->labels,
        .queue_bytes = push->queue_bytes ? push->queue_bytes : PUSHER_QUEUE_BYTES,
        .folder_fd = folder ? recording_folder_fd(recording) : state_fd,
        .folder = folder ? folder : buffer_text(&push->state_folder),
        .folder_is_shared = !folder,
        .include = push->include,
        .is_uncompressed = push->is_uncompressed,
    };
    push->pusher = pusher_new(&options, err);
    return push->pusher != NULL;
}

void push_take_interval(void *push, struct profile *interval)
{
    pusher_take(((struct push *)push)->pusher, interval);
}

void push_finish(struct push *push, struct console *console, bool quiet)
{
    if (!push->pusher)
        return;
    const struct pusher_totals totals = pusher_finish(push->pusher);
    SCOPED(buffer) rest = {0};
    if (totals.dropped)
        buffer_printf(&rest, "; %s dropped", quantity_count((int64_t)totals.dropped).text);
    if (totals.waiting)
        buffer_printf(&rest, "; %s left in %s for the next --push",
                      quantity_count((int64_t)totals.waiting).text,
                      pusher_queue_path(push->pusher));
    if (rest.size || !quiet)
        console_say(console, "pushed %s request%s to %s%s",
                    quantity_count((int64_t)totals.sent).text, totals.sent == 1 ? "" : "s",
                    push->address.origin, buffer_text(&rest));
    pusher_free(TAKE(push->pusher));
}
