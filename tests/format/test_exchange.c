/* Seeded profiles through the readers and writers of other tools' formats. */
#include "format/load.h"
#include "format/pprof/encoder.h"
#include "support/c/random_profile.h"
#include "support/c/unit.h"

static const char SCRIPT[] =
    "# hostname : a\n"
    "two words 7/8 [000] 5.000001: 30 cpu-clock:\n"
    "\tffffffff81000010 read+0x1 ([kernel.kallsyms])\n"
    "\t10 inner (inlined)\n  a.h:4\n"
    "\t10 outer(int)+0x2 (/bin/a (deleted))\n  a.c:9\n"
    "\t20 A::run->B::step (/tmp/perf-7.map)\n\n"
    "              dd     9  5.000002: 40 cpu-clock:      1010 f (/bin/dd)\n"
    "dd 9 5.000003: PERF_RECORD_LOST lost 2\n";
static const char FOLDED[] =
    "p;[truncated];f<[u8; 2]>;g_[i];read_[k];[blocked] 1.5\r\np;j_[j] 2e+3\n";

static struct profile *random_profile(uint64_t seed, size_t samples)
{
    struct profile *profile = profile_new(NULL);
    require(profile);
    random_profile_grow(profile, &seed, samples);
    require(profile_finalize(profile, NULL));
    return profile;
}

static struct profile *read_bytes(const void *bytes, size_t size, struct error *err)
{
    AUTO(input) *input = input_from_memory("file", bytes, size, err);
    return input ? profile_load_input(input, &(struct read_options){0}, err) : NULL;
}

static void write_as(const char *name, const struct profile *profile, struct buffer *to)
{
    AUTO(output) *out = output_to_memory(to, NULL);
    const struct format *format = format_for_output(name, NULL, NULL);
    require(out && format && format_write(format, profile, out, &(struct write_options){0}, NULL));
    require(output_commit(out, NULL));
}

static int64_t shown_weight(const struct profile *profile)
{
    SCOPED(groups) groups = {0};
    require(groups_add(&groups, profile, NULL));
    return groups.whole.weight;
}

static void encode_whole(const struct profile *profile, struct buffer *message)
{
    AUTO(pprof_encoder) *encoder =
        pprof_encoder_new(profile, &(struct pprof_options){.owner = BY_THREAD}, NULL);
    require(encoder &&
            pprof_encode(encoder, &(size_t){0}, (struct pprof_limits){0}, message, NULL));
}

TEST(pprof_and_folded_keep_the_weight)
{
    for (uint64_t seed = 1; seed <= 40; seed++) {
        AUTO(profile) *profile = random_profile(seed, 200);
        SCOPED(buffer) bytes = {0};
        write_as(seed % 2 ? "pprof" : "folded", profile, &bytes);
        AUTO(profile) *back = read_bytes(bytes.bytes, bytes.size, NULL);
        require(back);
        assert_int_equal(shown_weight(back) * (int64_t)profile_shown_event(profile)->scale,
                         shown_weight(profile) * (int64_t)profile_shown_event(back)->scale);
    }
}

static void check_pieces(const struct profile *profile, struct pprof_limits limits)
{
    AUTO(pprof_encoder) *encoder = pprof_encoder_new(profile, &(struct pprof_options){0}, NULL);
    require(encoder);
    SCOPED(buffer) message = {0};
    int64_t weight = 0;
    size_t pieces = 0;
    for (size_t next = 0; next < pprof_encoder_stacks(encoder); pieces++) {
        size_t first = next;
        require(pprof_encode(encoder, &next, limits, &message, NULL) && next > first);
        assert_true(!limits.stacks || next - first <= limits.stacks);
        assert_true(!limits.bytes || message.size <= limits.bytes || next - first == 1);
        AUTO(profile) *piece = read_bytes(message.bytes, message.size, NULL);
        require(piece);
        weight += shown_weight(piece);
    }
    assert_true(pieces > 1);
    assert_int_equal(weight, shown_weight(profile));
}

TEST(pprof_pieces_keep_their_limits_and_add_up)
{
    AUTO(profile) *profile = random_profile(7, 500);
    check_pieces(profile, (struct pprof_limits){.stacks = 16});
    check_pieces(profile, (struct pprof_limits){.bytes = 4000});
    check_pieces(profile, (struct pprof_limits){.bytes = 1});
}

TEST(pprof_has_a_period_where_none_was_intended)
{
    AUTO(profile) *profile = read_bytes(SCRIPT, strlen(SCRIPT), NULL);
    require(profile);
    AUTO(pprof_encoder) *encoder = pprof_encoder_new(profile, &(struct pprof_options){0}, NULL);
    SCOPED(buffer) message = {0};
    require(encoder &&
            pprof_encode(encoder, &(size_t){0}, (struct pprof_limits){0}, &message, NULL));
    AUTO(profile) *back = read_bytes(message.bytes, message.size, NULL);
    require(back);
    assert_int_equal(profile_shown_event(back)->period, 30);
}

/* A cut file is refused with a reason, or gives no more rows than the whole. */
static void check_every_cut(const void *bytes, size_t size)
{
    AUTO(profile) *whole = read_bytes(bytes, size, NULL);
    require(whole);
    size_t readable = 0;
    for (size_t cut = 0; cut < size; cut++) {
        struct error err = {0};
        AUTO(profile) *part = read_bytes(bytes, cut, &err);
        if (!part)
            assert_contains(err.message, "file: ");
        assert_true(!part || part->samples.rows <= whole->samples.rows);
        readable += part && part->samples.rows;
    }
    assert_true(readable > 0);
}

TEST(files_cut_at_any_byte_give_what_they_have)
{
    AUTO(profile) *profile = read_bytes(SCRIPT, strlen(SCRIPT), NULL);
    require(profile);
    SCOPED(buffer) plain = {0};
    SCOPED(buffer) gzipped = {0};
    encode_whole(profile, &plain);
    write_as("pprof", profile, &gzipped);
    check_every_cut(plain.bytes, plain.size);
    check_every_cut(gzipped.bytes, gzipped.size);
    check_every_cut(SCRIPT, strlen(SCRIPT));
    check_every_cut(FOLDED, strlen(FOLDED));
}

/* Whatever is read from damaged bytes can be written in every format. */
static void check_damage(const void *bytes, size_t size, uint64_t seed)
{
    static const char *const WRITERS[] = {"folded",    "pprof", "firefox", "speedscope",
                                          "callgrind", "svg",   "otlp"};
    size_t readable = 0;
    for (size_t round = 0; round < 1500; round++) {
        SCOPED(buffer) damaged = {0};
        buffer_put(&damaged, bytes, size);
        require(!damaged.failed);
        for (size_t i = 0; i <= round % 4; i++)
            damaged.bytes[random_below(&seed, size)] =
                i % 2 ? (uint8_t)random_next(&seed) : damaged.bytes[random_below(&seed, size)];
        struct error err = {0};
        AUTO(profile) *profile = read_bytes(damaged.bytes, size, &err);
        assert_true(profile || err.kind == ERROR_FAILURE);
        if (profile)
            write_as(WRITERS[readable++ % COUNT_OF(WRITERS)], profile, &damaged);
    }
    assert_true(readable > 100);
}

TEST(damaged_files_are_read_or_refused)
{
    AUTO(profile) *profile = read_bytes(SCRIPT, strlen(SCRIPT), NULL);
    require(profile);
    SCOPED(buffer) pprof = {0};
    encode_whole(profile, &pprof);
    check_damage(pprof.bytes, pprof.size, 1);
    check_damage(SCRIPT, strlen(SCRIPT), 2);
    check_damage(FOLDED, strlen(FOLDED), 3);
}

RUN_TESTS(cmocka_unit_test(pprof_and_folded_keep_the_weight),
          cmocka_unit_test(pprof_pieces_keep_their_limits_and_add_up),
          cmocka_unit_test(pprof_has_a_period_where_none_was_intended),
          cmocka_unit_test(files_cut_at_any_byte_give_what_they_have),
          cmocka_unit_test(damaged_files_are_read_or_refused));
