// Each form of `new` leaves one block and deletes another. As a plug-in, it is run by host.c.
#include <cstddef>
#include <new>
#include <vector>

struct Plain {
    char bytes[200];
};

struct alignas(128) Aligned {
    char bytes[256];
};

static void *volatile latest;
static volatile std::size_t too_much = std::size_t(1) << 60;

template <typename T> static T *use(T *block)
{
    latest = block;
    return block;
}

#define TWICE(name, make, unmake)         \
    __attribute__((noinline)) void name() \
    {                                     \
        unmake use(make);                 \
        use(make);                        \
    }

TWICE(by_new, new Plain, delete)
TWICE(by_array, new Plain[3], delete[])
TWICE(by_nothrow, new (std::nothrow) Plain, delete)
TWICE(by_aligned, new Aligned, delete)
TWICE(by_aligned_array, new Aligned[2], delete[])

__attribute__((noinline)) void by_vector()
{
    std::vector<long> numbers(1000);
    use(numbers.data());
}

extern "C" int run(bool overreaches)
{
    by_new();
    by_array();
    by_nothrow();
    by_aligned();
    by_aligned_array();
    by_vector();
    try {
        if (overreaches)
            use(new char[too_much]);
    } catch (const std::bad_alloc &) {
        return 0;
    }
    return overreaches;
}

int main(int count, char **)
{
    return run(count > 1);
}
