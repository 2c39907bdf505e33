/* Even a static glibc loads modules from its host, and crashes if they are of another version. This
 * keeps it to what is linked in. */
#include <errno.h>
#include <iconv.h>
#include <nss.h>
#include <stdint.h>
#include <uniwidth.h>
#include <wchar.h>

#include "static/wrap.h"

__attribute__((constructor)) static void ignore_nsswitch_conf(void)
{
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("initgroups", "files");
    __nss_configure_lookup("services", "files");
    __nss_configure_lookup("hosts", "files dns");
}

/* For the libraries: Cairn itself refuses such text first. */
WRAP(iconv_t, iconv_open, const char *to, const char *from)
{
    (void)to, (void)from;
    errno = EINVAL;
    return (iconv_t)(intptr_t)-1;
}

/* glibc's needs the host to have the locale C.UTF-8. */
WRAP(int, wcwidth, wchar_t character)
{
    return uc_width((ucs4_t)character, "UTF-8");
}
