/*
 * indexer PASSES: a fixed amount of mixed work, which a noisy machine slows unevenly: branches,
 * cache misses, arithmetic, the allocator and page faults. `score` goes over its table PASSES times
 * a round, and SLOWER percent more often than that.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STAGE static __attribute__((noinline))

enum { ROUNDS = 20, WORDS = 8000, WORD_BYTES = 16, SLOTS = 1 << 20, WEIGHTS = 500 };

static char words[WORDS][WORD_BYTES];
static uint32_t slots[SLOTS];

static uint64_t next(uint64_t state)
{
    return state * 6364136223846793005U + 1442695040888963407U;
}

STAGE uint64_t invent(uint64_t state)
{
    for (int i = 0; i < WORDS; i++) {
        state = next(state);
        snprintf(words[i], WORD_BYTES, "%x-%d", (unsigned)(state >> 40), i % 97);
    }
    return state;
}

static int compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

STAGE uint64_t checksum(void)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < sizeof words; i++) {
        sum ^= ((const uint8_t *)words)[i];
        for (int bit = 0; bit < 8; bit++)
            sum = sum >> 1 ^ (0xedb88320 & -(sum & 1));
    }
    return sum;
}

STAGE uint64_t look_up(uint64_t state)
{
    for (int i = 0; i < 4 * WORDS; i++)
        state = next(state + slots[(state >> 33) % SLOTS]++);
    return state;
}

STAGE uint64_t copy(void)
{
    static char *copies[WORDS];
    uint64_t length = 0;
    for (int i = 0; i < WORDS; i++) {
        free(copies[i]);
        copies[i] = strdup(words[i]);
        length += strlen(copies[i]);
    }
    return length;
}

STAGE uint64_t score(uint64_t state, long passes)
{
    static uint64_t weights[WEIGHTS];
    for (long pass = 0; pass < passes; pass++)
        for (int i = 0; i < WEIGHTS; i++)
            weights[i] = state = (state ^ weights[i] ^ state >> 29) * 0x9e3779b97f4a7c15U;
    return state;
}

int main(int argc, char **argv)
{
    long passes = (argc > 1 ? atol(argv[1]) : 0) * (100 + SLOWER) / 100;
    uint64_t state = 1, sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        state = invent(state);
        qsort(words, WORDS, WORD_BYTES, compare);
        sum += checksum() + look_up(state) + copy() + score(state, passes);
    }
    printf("%llu\n", (unsigned long long)sum);
    return 0;
}
