/*
 * Sites: what frames are called, apart from any address in the JVM. A walk leaves a site's number
 * in each frame, so the name holds however late the frame is turned into a location.
 */
#pragma once

#include "base/string_pool.h"
#include "profile/profile.h"

typedef uint32_t site_id;

/* A Java frame without a name. */
enum { SITE_UNKNOWN = 0 };

/* A line of a method, or one of the JVM's stubs. Text is in the table's `names`. */
struct site {
    string_id name, name_and_signature, file;
    uint32_t first_line, line;
    site_id outer; /* the call into which it was inlined; or 0 */
    uint32_t is_stub;
};

struct site_row {
    struct site site;
    location_id locations[2]; /* in the present profile: as it is, and guessed */
};

/* All zeros at first. When memory runs out `failed` is set, and sticks. */
struct java_sites {
    struct string_pool names;
    VECTOR(struct site_row) rows;
    struct hash_index index;
    site_id forgotten; /* the number of the last site before `rows` */
    bool failed;
};

/* Empties the table. It can be used again, and the earlier numbers then give "[unknown]". */
void java_sites_fini(struct java_sites *sites);

string_id java_sites_name(struct java_sites *sites, const char *text);
site_id java_sites_intern(struct java_sites *sites, struct site site);
site_id java_sites_stub(struct java_sites *sites, const char *name);

/* Whether its innermost frame has that name. */
bool java_sites_is_in(const struct java_sites *sites, site_id id, const char *name);

/* The most frames that one site may stand for. */
enum { MOST_INLINED_FRAMES = 256 };

location_id java_sites_locate(struct java_sites *sites, struct profile *profile, site_id id,
                              bool guessed);

/* Another profile follows. */
void java_sites_rotate(struct java_sites *sites);
