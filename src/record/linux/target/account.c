#include "record/linux/target/account.h"

#include <ctype.h>
#include <grp.h>
#include <pwd.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "os/linkage.h"

enum { ENTRY_BYTES = 16384, USUAL_GROUP_COUNT = 64 };

static bool parse_id(const char *text, id_t *id)
{
    if (!text || !isdigit((unsigned char)*text))
        return false;
    char *end;
    unsigned long long number = strtoull(text, &end, 10);
    *id = (id_t)number;
    return !*end && number < UINT32_MAX;
}

static bool list_groups(struct account *account)
{
    int count = USUAL_GROUP_COUNT, room;
    do {
        if (!vector_reserve(&account->groups, (size_t)(room = count)))
            return false;
        /* Without memory it fails, and asks for no more room. */
        if (getgrouplist(account->name, account->gid, account->groups.items, &count) < 0 &&
            count <= room)
            return false;
    } while (count > room);
    account->groups.count = (size_t)count;
    return true;
}

bool account_init(struct account *account, const char *user, struct error *err)
{
    struct passwd entry, *found = NULL;
    char strings[ENTRY_BYTES];
    bool is_number = parse_id(user, &account->uid);
    errno = is_number ? getpwuid_r(account->uid, &entry, strings, sizeof strings, &found)
                      : getpwnam_r(user, &entry, strings, sizeof strings, &found);
    if (!found && is_resource_error(errno))
        return fail_errno(err, "cannot look up the user %s", user);
    if (!found && !is_number && program_is_static())
        return fail(err,
                    "there is no user '%s' in /etc/passwd, and a static Cairn looks nowhere else; "
                    "check the name, or give the number",
                    user);
    if (!found) {
        account->gid = account->uid;
        return is_number || fail(err, "there is no user '%s'; check the name", user);
    }
    account->uid = found->pw_uid;
    account->gid = found->pw_gid;
    account->name = strdup(found->pw_name);
    account->home = strdup(found->pw_dir);
    return (account->name && account->home && list_groups(account)) || fail_memory(err);
}

bool account_sudo_was_called(void)
{
    id_t uid;
    return geteuid() == 0 && parse_id(secure_getenv("SUDO_UID"), &uid) && uid != 0;
}

bool account_init_sudo_caller(struct account *account, struct error *err)
{
    if (!account_init(account, secure_getenv("SUDO_UID"), err))
        return false;
    id_t gid;
    if (parse_id(secure_getenv("SUDO_GID"), &gid))
        account->gid = gid;
    return true;
}

void account_fini(struct account *account)
{
    vector_fini(&account->groups);
    free(account->name);
    free(account->home);
}
