// After a line of input, operator new fails, and the program goes on to allocate from deeper down.
#include <cstdio>
#include <new>

static char *volatile reserve, *volatile latest;
static volatile std::size_t too_much = std::size_t(1) << 60;

__attribute__((noinline)) void make_reserve()
{
    reserve = new char[5000];
}

static void give_up()
{
    delete[] reserve;
    throw std::bad_alloc();
}

// So many that the allocator must refill its caches.
__attribute__((noinline)) void make_blocks()
{
    for (int i = 0; i < 3000; i++) {
        latest = new char[200];
        if (i % 3)
            delete[] latest;
    }
}

__attribute__((noinline)) void make_large()
{
    latest = new char[3 << 20];
}

static void await_line()
{
    std::puts("ready");
    std::fflush(stdout);
    std::getchar();
}

// With an argument, it throws by itself.
int main(int count, char **)
{
    std::set_new_handler(give_up);
    await_line();
    make_reserve();
    try {
        if (count > 1)
            give_up();
        latest = new char[too_much];
    } catch (const std::bad_alloc &) {
        make_blocks();
        make_large();
        await_line();
    }
}
