#include "base/numbers.h"
#include "push/services.h"
#include "push/url.h"
#include "support/unit.h"

static void check_cgroup(const char *path, const char *service)
{
    SCOPED(buffer) name = {0};
    assert_int_equal(service_of_cgroup(path, &name), *service != '\0');
    assert_string_equal(buffer_text(&name), service);
}

TEST(the_innermost_unit_names_the_service)
{
    check_cgroup("0::/system.slice/nginx.service", "nginx");
    check_cgroup("/sys/fs/cgroup/system.slice/systemd-udevd.service/udev", "systemd-udevd");
    check_cgroup("0::/system.slice/system-getty.slice/getty@tty1.service", "getty");
    check_cgroup("0::/user.slice/user@1000.service/app.slice/pipewire.service", "pipewire");
    check_cgroup("0::/user.slice/user@1000.service/app.slice/terminal-7.scope", "");
    check_cgroup("0::/init.scope", "");
    check_cgroup("0::/", "");
    check_cgroup("/.service", "");
}

static void check_address(const char *text, const char *url, bool is_loopback)
{
    SCOPED(server_url) address = {0};
    require(server_url_parse(&address, text, NULL));
    assert_string_equal(address.url, url);
    assert_int_equal(address.is_loopback, is_loopback);
}

#define ROUTE "/push.v1.PusherService/Push"

TEST(the_route_is_added_once_and_only_this_machine_is_loopback)
{
    check_address("http://localhost:4040", "http://localhost:4040" ROUTE, true);
    check_address("http://127.0.0.1/prefix//", "http://127.0.0.1/prefix" ROUTE, true);
    check_address("https://[::1]" ROUTE, "https://[::1]" ROUTE, true);
    check_address("http://127.1", "http://127.1" ROUTE, true);
    check_address("http://127.0.0.1.5", "http://127.0.0.1.5" ROUTE, false);
    check_address("http://localhost.invalid", "http://localhost.invalid" ROUTE, false);
    check_address("http://127.0.0.1.invalid", "http://127.0.0.1.invalid" ROUTE, false);
}

TEST(a_port_is_a_number_that_can_be_one)
{
    static const char *const URLS[] = {"http://a:",        "http://a:0",    "http://a:65536",
                                       "http://a:x/",      "http://a:4o40", "http://::1",
                                       "http://[::1]4040", "http://a:00"};
    SCOPED(server_url) address = {0};
    for (size_t i = 0; i < COUNT_OF(URLS); i++)
        assert_false(server_url_parse(&address, URLS[i], NULL));
    check_address("http://[::1]:65535/a:b", "http://[::1]:65535/a:b" ROUTE, true);
}

RUN_TESTS(cmocka_unit_test(a_port_is_a_number_that_can_be_one),
          cmocka_unit_test(the_innermost_unit_names_the_service),
          cmocka_unit_test(the_route_is_added_once_and_only_this_machine_is_loopback));
