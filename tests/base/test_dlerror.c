/* Why a library could not be loaded. */
#include <dlfcn.h>
#include <sys/resource.h>

#include "base/error.h"
#include "support/c/unit.h"

static struct error load(const char *name)
{
    struct error err;
    require(!dlopen(name, RTLD_LAZY));
    error_set_dlerror(&err, "cannot load it", "its-package");
    return err;
}

TEST(an_absent_library_is_to_be_installed)
{
    assert_string_equal(load("libcairn-absent.so").message, "cannot load it; install its-package");
}

TEST(too_few_descriptors_do_not_pass_for_an_absent_library)
{
    struct rlimit before;
    require(getrlimit(RLIMIT_NOFILE, &before) == 0);
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max}) == 0);
    const struct error err = load("libcurl.so.4");
    require(setrlimit(RLIMIT_NOFILE, &before) == 0);
    assert_string_equal(err.message, "cannot load it: Too many open files; raise `ulimit -n`");
}

RUN_TESTS(cmocka_unit_test(an_absent_library_is_to_be_installed),
          cmocka_unit_test(too_few_descriptors_do_not_pass_for_an_absent_library));
