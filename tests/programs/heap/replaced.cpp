// Replaces only the plainest operators, to which the runtime must pass all others on.
#include <cstdlib>
#include <new>

static int live;

__attribute__((noipa)) void *operator new(std::size_t size)
{
    live++;
    return static_cast<char *>(std::malloc(size + 16)) + 16;
}

__attribute__((noipa)) void operator delete(void *block) noexcept
{
    live--;
    std::free(static_cast<char *>(block) - 16);
}

int main()
{
    long *volatile one = new long;
    long *volatile several = new long[3];
    int most = live;
    delete one;
    delete[] several;
    return most != 2 || live;
}
