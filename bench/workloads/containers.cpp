// containers THREADS ROUNDS: each thread fills and drops maps of strings and vectors.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

struct Order {
    std::string customer;
    std::vector<int> items;
};

using Book = std::map<std::string, std::unique_ptr<Order>>;

static void add_order(Book &book, unsigned number)
{
    auto order = std::make_unique<Order>();
    order->customer = "customer number " + std::to_string(number % 977);
    for (unsigned i = 0; i < number % 13; i++)
        order->items.push_back(int(i));
    book["order of the day " + std::to_string(number % 1009)] = std::move(order);
}

static void work(long rounds, std::size_t *total)
{
    for (unsigned number = 1; rounds--;) {
        Book book;
        for (int i = 0; i < 1000; i++)
            add_order(book, number = number * 1664525 + 1013904223);
        *total += book.size();
    }
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    std::vector<std::size_t> totals(std::size_t(std::atoi(words[1])));
    std::vector<std::thread> threads;
    auto start = std::chrono::steady_clock::now();
    for (std::size_t &total : totals)
        threads.emplace_back(work, std::atol(words[2]), &total);
    for (std::thread &thread : threads)
        thread.join();
    std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::printf("seconds %f\n", taken.count());
}
