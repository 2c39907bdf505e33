#include "base/cleanup.h"
#include "record/gdb/remote/rsp_packet.h"
#include "support/c/unit.h"

static enum packet_event decode(struct packet_decoder *decoder, const char *text)
{
    struct cursor in = cursor_over(text, strlen(text));
    return packet_decode(decoder, &in);
}

TEST(a_packet_carries_its_checksum)
{
    SCOPED(buffer) packet = {0};
    packet_encode(&packet, "qSupported");
    assert_string_equal(buffer_text(&packet), "$qSupported#37");
}

TEST(runs_are_spelled_out)
{
    SCOPED(packet_decoder) decoder = {0};
    assert_int_equal(decode(&decoder, "$0* #7a"), PACKET_WHOLE);
    assert_string_equal(buffer_text(&decoder.payload), "0000");
    assert_int_equal(decode(&decoder, "$1**#85"), PACKET_WHOLE);
    assert_string_equal(buffer_text(&decoder.payload), "11111111111111");
}

TEST(damage_is_found_and_the_next_packet_is_read)
{
    SCOPED(packet_decoder) decoder = {0};
    assert_int_equal(decode(&decoder, "$OK#9b"), PACKET_DAMAGED);
    assert_int_equal(decode(&decoder, "$OK#zz"), PACKET_DAMAGED);
    assert_int_equal(decode(&decoder, "$* #4a"), PACKET_DAMAGED);
    assert_int_equal(decode(&decoder, "noise$cut$OK#9A"), PACKET_WHOLE);
    assert_string_equal(buffer_text(&decoder.payload), "OK");
}

TEST(a_packet_may_arrive_in_any_pieces)
{
    uint64_t seed = 1;
    SCOPED(packet_decoder) decoder = {0};
    for (int round = 0; round < 1000; round++) {
        char payload[64] = "";
        for (size_t i = 0, length = random_below(&seed, sizeof payload); i < length; i++)
            payload[i] = "0123456789abcdef+-%:;"[random_below(&seed, 21)];
        SCOPED(buffer) packet = {0};
        packet_encode(&packet, payload);
        size_t first = random_below(&seed, packet.size);
        struct cursor head = cursor_over(packet.bytes, first);
        struct cursor tail = cursor_over(packet.bytes + first, packet.size - first);
        assert_int_equal(packet_decode(&decoder, &head), PACKET_NONE);
        assert_int_equal(packet_decode(&decoder, &tail), PACKET_WHOLE);
        assert_string_equal(buffer_text(&decoder.payload), payload);
    }
}

TEST(escapes_are_undone)
{
    SCOPED(buffer) plain = {0};
    packet_unescape(&plain, cursor_over("a}\x03}]b", 6));
    assert_string_equal(buffer_text(&plain), "a#}b");
}

RUN_TESTS(cmocka_unit_test(a_packet_carries_its_checksum), cmocka_unit_test(runs_are_spelled_out),
          cmocka_unit_test(damage_is_found_and_the_next_packet_is_read),
          cmocka_unit_test(a_packet_may_arrive_in_any_pieces),
          cmocka_unit_test(escapes_are_undone));
