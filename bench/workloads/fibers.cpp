// Boost fibers that yield often. Prints the CPU time of their two kinds of work as JSON.
#include <boost/fiber/all.hpp>
#include <cstdio>
#include <ctime>
#include <vector>

static volatile unsigned long sink;

template <int turns> static inline void spin()
{
    for (int i = 0; i < turns; i++)
        sink = sink + i;
}

extern "C" __attribute__((noipa)) void first()
{
    spin<300000>();
}

extern "C" __attribute__((noipa)) void second()
{
    spin<100000>();
}

int main()
{
    long used[2] = {};
    std::vector<boost::fibers::fiber> fibers;
    for (int i = 0; i < 16; i++) {
        fibers.emplace_back([&used, kind = i % 2] {
            for (clock_t start; (start = clock()) < 3 * CLOCKS_PER_SEC;) {
                (kind ? second : first)();
                used[kind] += clock() - start;
                for (int turn = 0; turn < 1000; turn++)
                    boost::this_fiber::yield();
            }
        });
    }
    for (auto &fiber : fibers)
        fiber.join();
    std::printf("{\"first\": %ld, \"second\": %ld}\n", used[0], used[1]);
}
