#include "push/credentials.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "format/common/lines.h"

static const char *const NAMES[SECRET_COUNT] = {"CAIRN_PUSH_USER", "CAIRN_PUSH_PASSWORD",
                                                "CAIRN_PUSH_TOKEN", "CAIRN_PUSH_TENANT",
                                                "OTEL_EXPORTER_OTLP_HEADERS"};

void credentials_fini(struct credentials *secrets)
{
    for (enum secret i = 0; i < SECRET_COUNT; i++)
        free(TAKE(secrets->values[i]));
    pairs_fini(&secrets->headers);
}

bool credentials_set(struct credentials *secrets, enum secret which, const char *value,
                     struct error *err)
{
    free(TAKE(secrets->values[which]));
    return !value || !*value || (secrets->values[which] = strdup(value)) || fail_memory(err);
}

bool credentials_take_environment(struct credentials *secrets, struct error *err)
{
    for (enum secret i = 0; i < SECRET_HEADERS; i++) {
        char *value = getenv(NAMES[i]);
        if (!credentials_set(secrets, i, value, err))
            return false;
        if (value)
            explicit_bzero(value, strlen(value));
        unsetenv(NAMES[i]);
    }
    return true;
}

static char *unquoted(char *text)
{
    size_t length = strlen(text);
    if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text)
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

static bool read_line(struct credentials *secrets, char *line, struct error *err)
{
    if (!*line || *line == '#')
        return true;
    if (text_starts_with(line, "export ")) /* the same file may serve a shell */
        line += strlen("export ");
    const char *name = trim_blanks(strsep(&line, "="));
    for (enum secret i = 0; line && i < SECRET_COUNT; i++)
        if (text_equal(name, NAMES[i]))
            return credentials_set(secrets, i, unquoted(trim_blanks(line)), err);
    return fail(err, "not NAME=VALUE; the names are %s, %s, %s, %s and %s", NAMES[SECRET_USER],
                NAMES[SECRET_PASSWORD], NAMES[SECRET_TOKEN], NAMES[SECRET_TENANT],
                NAMES[SECRET_HEADERS]);
}

static bool read_file(struct credentials *secrets, const char *path, struct error *err)
{
    int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, "cannot read the credentials in %s", path);
    AUTO(input) *input = input_from_fd(fd, path, err);
    if (!input)
        return false;
    SCOPED(lines) lines = lines_over(input, NULL);
    for (char *line; (line = lines_next(&lines)) && !lines.skipped;) {
        if (!read_line(secrets, skip_blanks(line), err))
            return fail_in(err, "%s:%" PRIu64, path, lines.number);
    }
    return lines.skipped || lines.cut
               ? fail(err, "%s: not a short text; name a file of NAME=VALUE lines", path)
               : lines_finish(&lines, "NAME=VALUE", err);
}

static bool check_characters(enum secret which, const char *text, struct error *err)
{
    for (; text && *text; text++)
        if (iscntrl((unsigned char)*text))
            return fail(err, "%s holds a line break or another control character; remove it",
                        NAMES[which]);
    return true;
}

static bool check_header(const struct pair *header, struct error *err)
{
    for (const char *next = header->key; *next; next++)
        if (!isalnum((unsigned char)*next) && !strchr("!#$&*+-.^_|~", *next))
            return fail(err,
                        "%s has a key that is no header's name; write KEY=VALUE, without quotes",
                        NAMES[SECRET_HEADERS]);
    return check_characters(SECRET_HEADERS, header->value, err);
}

static bool parse_headers(struct credentials *secrets, struct error *err)
{
    char *const *values = secrets->values;
    struct pairs *headers = &secrets->headers;
    if (values[SECRET_HEADERS] &&
        !pairs_parse(headers, NAMES[SECRET_HEADERS], values[SECRET_HEADERS], err))
        return false;
    for (size_t i = 0; i < headers->list.count; i++)
        if (!check_header(&headers->list.items[i], err))
            return false;
    if ((values[SECRET_TOKEN] || values[SECRET_USER]) && pairs_find(headers, "Authorization"))
        return fail(err,
                    "%s has Authorization, and a user or a token is set; keep one way to log in",
                    NAMES[SECRET_HEADERS]);
    return !values[SECRET_TENANT] || !pairs_find(headers, HEADER_TENANT) ||
           fail(err, "%s has " HEADER_TENANT ", and %s is set; keep one", NAMES[SECRET_HEADERS],
                NAMES[SECRET_TENANT]);
}

static bool check(const struct credentials *secrets, struct error *err)
{
    char *const *values = secrets->values;
    for (enum secret i = 0; i < SECRET_COUNT; i++)
        if (!check_characters(i, values[i], err))
            return false;
    if (values[SECRET_TOKEN] && (values[SECRET_USER] || values[SECRET_PASSWORD]))
        return fail(err, "%s is set as well as a user or a password; keep one way to log in",
                    NAMES[SECRET_TOKEN]);
    if (!values[SECRET_USER] != !values[SECRET_PASSWORD])
        return fail(err, "only one of %s and %s is set; set both", NAMES[SECRET_USER],
                    NAMES[SECRET_PASSWORD]);
    return !values[SECRET_USER] || !strchr(values[SECRET_USER], ':') ||
           fail(err, "%s holds a colon; put the password in %s", NAMES[SECRET_USER],
                NAMES[SECRET_PASSWORD]);
}

bool credentials_init(struct credentials *secrets, const struct credentials *given,
                      const char *path, struct error *err)
{
    for (enum secret i = 0; i < SECRET_COUNT; i++)
        if (!credentials_set(secrets, i, given->values[i], err))
            return false;
    return (!path || read_file(secrets, path, err)) && check(secrets, err) &&
           parse_headers(secrets, err);
}
