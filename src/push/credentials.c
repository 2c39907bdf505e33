#include "push/credentials.h"

#include <ctype.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/text.h"

enum { LARGEST_FILE = 64 * 1024 };

static const char *const NAMES[SECRET_COUNT] = {"CAIRN_PUSH_USER", "CAIRN_PUSH_PASSWORD",
                                                "CAIRN_PUSH_TOKEN", "CAIRN_PUSH_TENANT"};

void credentials_fini(struct credentials *secrets)
{
    for (size_t i = 0; i < SECRET_COUNT; i++)
        free(TAKE(secrets->values[i]));
}

static bool set(struct credentials *secrets, size_t which, const char *value, struct error *err)
{
    free(TAKE(secrets->values[which]));
    return !value || !*value || (secrets->values[which] = strdup(value)) || fail_memory(err);
}

bool credentials_take_environment(struct credentials *secrets, struct error *err)
{
    for (size_t i = 0; i < SECRET_COUNT; i++) {
        char *value = getenv(NAMES[i]);
        if (!set(secrets, i, value, err))
            return false;
        if (value)
            explicit_bzero(value, strlen(value));
        unsetenv(NAMES[i]);
    }
    return true;
}

static char *trimmed(char *text)
{
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length && strchr(" \t\r", text[length - 1]);)
        text[--length] = '\0';
    return text;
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
    const char *name = trimmed(strsep(&line, "="));
    for (size_t i = 0; line && i < SECRET_COUNT; i++)
        if (text_equal(name, NAMES[i]))
            return set(secrets, i, unquoted(trimmed(line)), err);
    return fail(err, "not NAME=VALUE; the names are %s, %s, %s and %s", NAMES[SECRET_USER],
                NAMES[SECRET_PASSWORD], NAMES[SECRET_TOKEN], NAMES[SECRET_TENANT]);
}

static bool read_text(const char *path, char text[LARGEST_FILE + 1], struct error *err)
{
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, LARGEST_FILE + 1, file) : 0;
    bool ok = (file && !ferror(file)) || fail_errno(err, "cannot read the credentials in %s", path);
    if (file)
        fclose(file);
    if (ok && (size > LARGEST_FILE || memchr(text, '\0', size)))
        return fail(err, "%s: not a short text; name a file of NAME=VALUE lines", path);
    return ok;
}

static bool read_file(struct credentials *secrets, const char *path, struct error *err)
{
    AUTO_FREE char *text = calloc(1, LARGEST_FILE + 1);
    if (!text)
        return fail_memory(err);
    if (!read_text(path, text, err))
        return false;
    char *rest = text;
    for (unsigned number = 1; rest; number++) {
        if (!read_line(secrets, trimmed(strsep(&rest, "\n")), err)) {
            error_prefix(err, "%s:%u", path, number);
            return false;
        }
    }
    return true;
}

static bool check(const struct credentials *secrets, struct error *err)
{
    char *const *values = secrets->values;
    for (size_t i = 0; i < SECRET_COUNT; i++)
        for (const char *next = values[i]; next && *next; next++)
            if (iscntrl((unsigned char)*next))
                return fail(err, "%s holds a line break or another control character; remove it",
                            NAMES[i]);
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
    for (size_t i = 0; i < SECRET_COUNT; i++)
        if (!set(secrets, i, given->values[i], err))
            return false;
    return (!path || read_file(secrets, path, err)) && check(secrets, err);
}
