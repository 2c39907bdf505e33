// many_threads COUNT: each thread works through the C++ library without end, with jobs and at
// depths that keep changing, so that neither two threads nor two moments have the same stack.
#include <algorithm>
#include <functional>
#include <map>
#include <random>
#include <regex>
#include <sstream>
#include <thread>

using Random = std::minstd_rand;

static size_t match_text(Random &random)
{
    std::regex pattern("((a|b+)*[c-f]{2}|(x(y|z)?)+)*" + std::to_string(random() % 100));
    return std::regex_search(std::string(random() % 12, 'a') + "cdxyxz42", pattern);
}

static size_t sort_words(Random &random)
{
    std::vector<std::string> words(200);
    for (auto &word : words)
        word = std::to_string(random()) + " and then some more";
    std::stable_sort(words.begin(), words.end());
    return words[0].size();
}

static size_t print_table(Random &random)
{
    std::map<unsigned, double> table;
    while (table.size() < 100)
        table[random()] = 1.0 / random();
    std::ostringstream text;
    for (auto &row : std::map<unsigned, double>(table))
        text << row.first << ' ' << row.second << '\n';
    return text.str().size();
}

static size_t descend(Random &random, unsigned depth);

// Frames of several sizes.
template <size_t Bytes>
__attribute__((noinline)) static size_t layer(Random &random, unsigned depth)
{
    volatile char room[Bytes];
    room[0] = 1;
    return descend(random, depth - 1) + room[0];
}

static size_t descend(Random &random, unsigned depth)
{
    static const std::function<size_t(Random &)> jobs[] = {match_text, sort_words, print_table};
    static const std::function<size_t(Random &, unsigned)> layers[] = {layer<8>, layer<40>,
                                                                       layer<200>, layer<700>};
    if (depth == 0)
        return jobs[random() % 3](random);
    size_t total = 0;
    do
        total += layers[random() % 4](random, depth);
    while (random() % 3 == 0);
    return total;
}

static void work(unsigned number)
{
    for (Random random(number + 1);;)
        descend(random, 4 + number % 24);
}

int main(int, char **arguments)
{
    for (int number = 1; number < atoi(arguments[1]); number++)
        std::thread(work, number).detach();
    work(0);
}
