/* dlopen() and dlsym() over the libraries that are linked in. */
#include <capstone/capstone.h>
#include <curl/curl.h>

#include "base/numbers.h"
#include "base/text.h"
#include "os/linkage.h"
#include "static/wrap.h"

#define SYMBOL(function) {#function, (void *)(function)},

static const struct symbol {
    const char *name;
    void *address;
} SYMBOLS[] = {
#include "loaded_symbols.inc"
};

bool program_is_static(void)
{
    return true;
}

WRAP(const void *, dlopen, const char *file, int flags)
{
    (void)flags;
    bool is_linked = file && (text_starts_with(file, "libcapstone.so.") ||
                              text_starts_with(file, "libcurl.so."));
    return is_linked ? SYMBOLS : NULL;
}

WRAP(void *, dlsym, const void *library, const char *name)
{
    for (size_t i = 0; library == SYMBOLS && i < COUNT_OF(SYMBOLS); i++)
        if (text_equal(SYMBOLS[i].name, name))
            return SYMBOLS[i].address;
    return NULL;
}

/* libcurl's archive refers to libraries that posting over HTTP does not use, and Kerberos has no
 * archive at all. The build points their symbols here. */
void left_out_of_libcurl(void);
void left_out_of_libcurl(void)
{
    __builtin_trap();
}

CURL *real_curl_easy_init(void) __asm__("__real_curl_easy_init");

/* By default a SOCKS proxy could choose Kerberos. */
WRAP(CURL *, curl_easy_init, void)
{
    CURL *handle = real_curl_easy_init();
    if (handle)
        curl_easy_setopt(handle, CURLOPT_SOCKS5_AUTH, (long)CURLAUTH_BASIC);
    return handle;
}

/* libcurl calls these two whatever the protocol. */
WRAP(int, libssh2_init, int flags)
{
    (void)flags;
    return 0;
}

WRAP(void, libssh2_exit, void)
{
}
