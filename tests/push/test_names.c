#include "base/numbers.h"
#include "push/otel_variables.h"
#include "push/services.h"
#include "push/url.h"
#include "support/c/unit.h"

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
    require(server_url_parse(&address, text, protocol_of_url(text), NULL));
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
        assert_false(server_url_parse(&address, URLS[i], PROTOCOL_PYROSCOPE, NULL));
    check_address("http://[::1]:65535/a:b", "http://[::1]:65535/a:b" ROUTE, true);
}

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define POD "2c48913c-b29f-11e7-9350-020968147796"
#define POD_SLICE "kubepods-burstable-pod2c48913c_b29f_11e7_9350_020968147796.slice"
#define STATIC_POD "a9c80282ffb111e79350020968147796"

static void check_container(const char *path, const char *id, const char *pod_uid)
{
    const struct container container = container_of_cgroup(path);
    assert_string_equal(container.id, id);
    assert_string_equal(container.pod_uid, pod_uid);
}

TEST(each_runtime_spells_containers_and_pods_in_its_own_way)
{
    check_container("0::/system.slice/docker-" ID ".scope\n", ID, "");
    check_container("4:cpu:/docker/" ID "\n0::/\n", ID, "");
    check_container("0::/machine.slice/libpod-" ID ".scope/container", ID, "");
    check_container("0::/kubepods/besteffort/pod" POD "/" ID, ID, POD);
    check_container("0::/kubepods/pod" STATIC_POD "/" ID, ID, STATIC_POD);
    check_container("0::/kubepods.slice/" POD_SLICE "/cri-containerd-" ID ".scope", ID, POD);
    check_container("0::/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID, ID,
                    POD);
    check_container("0::/" POD_SLICE "/crio-conmon-" ID ".scope", "", POD);
    check_container("0::/docker/" OTHER_ID "/" POD_SLICE "/crio-" ID ".scope", ID, POD);
    check_container("0::/docker/" OTHER_ID "/" POD_SLICE, "", POD);
    check_container("0::/system.slice/podman.service/" ID "0", "", "");
    check_container("0::/", "", "");
}

static void check_endpoint(const char *general, const char *of_profiles, const char *url)
{
    setenv("OTEL_EXPORTER_OTLP_ENDPOINT", general, true);
    setenv("OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT", of_profiles, true);
    SCOPED(server_url) address = {0};
    require(otel_read_endpoint(&address, NULL));
    assert_string_equal(address.url, url);
    assert_int_equal(address.protocol, PROTOCOL_OTLP);
}

TEST(only_the_general_endpoint_gets_the_route)
{
    check_endpoint("", "", "http://localhost:4318/v1development/profiles");
    check_endpoint("https://a/otlp/", "", "https://a/otlp/v1development/profiles");
    check_endpoint("https://a", "http://b:1/own/", "http://b:1/own/");
}

RUN_TESTS(cmocka_unit_test(each_runtime_spells_containers_and_pods_in_its_own_way),
          cmocka_unit_test(only_the_general_endpoint_gets_the_route),
          cmocka_unit_test(a_port_is_a_number_that_can_be_one),
          cmocka_unit_test(the_innermost_unit_names_the_service),
          cmocka_unit_test(the_route_is_added_once_and_only_this_machine_is_loopback));
