// Leans on the standard library, so that most of its code is inlined templates.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>
#ifdef WITH_REGEX
#include <regex>
#endif

namespace
{

struct Word {
    std::string text;
    int count;
};

int weigh(const Word &word)
{
    return word.count * static_cast<int>(word.text.size());
}

} // namespace

namespace inventory
{

std::map<std::string, int> count(const std::vector<std::string> &words)
{
    std::map<std::string, int> counts;
    for (const auto &word : words) {
#ifdef WITH_REGEX
        static const std::regex suffix("(ing|ed|s)$");
        counts[std::regex_replace(word, suffix, "")]++;
#else
        counts[word]++;
#endif
    }
    return counts;
}

void each_weight(const std::map<std::string, int> &counts, const std::function<void(int)> &visit)
{
    std::vector<Word> words;
    for (const auto &entry : counts)
        words.push_back({entry.first, entry.second});
    std::sort(words.begin(), words.end(),
              [](const Word &a, const Word &b) { return weigh(a) < weigh(b); });
    for (const auto &word : words)
        visit(weigh(word));
}

} // namespace inventory

int main(int count, char **arguments)
{
    std::unordered_map<int, int> seen;
    inventory::each_weight(inventory::count({arguments, arguments + count}),
                           [&seen](int weight) { seen[weight]++; });
    std::printf("%zu\n", seen.size());
}
