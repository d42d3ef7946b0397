// Three clerks book orders under one lock, which an auditor holds for long while it sorts them.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>
#include <pthread.h>
#include <string>
#include <thread>
#include <vector>

namespace shop {

class Ledger {
public:
    void book(const std::string &item, long price) {
        std::lock_guard<std::mutex> guard(lock);
        totals[item] += price;
        prices.push_back(price);
    }

    void audit() {
        std::lock_guard<std::mutex> guard(lock);
        sort_prices();
        write_report();
    }

private:
    void sort_prices() {
        prices.resize(60000);
        std::generate(prices.begin(), prices.end(), std::rand);
        std::sort(prices.begin(), prices.end());
    }

    void write_report() { std::this_thread::sleep_for(std::chrono::milliseconds(25)); }

    std::mutex lock;
    std::map<std::string, long> totals;
    std::vector<long> prices;
};

std::string read_order(long number) {
    std::string text;
    for (long word = 0; word < 8000; word++) text += std::to_string(number * word);
    std::this_thread::sleep_for(std::chrono::milliseconds(4));
    return text.substr(text.size() - 2);
}

} // namespace shop

int main(int count, char **words) {
    shop::Ledger ledger;
    std::atomic<bool> is_open{true};
    std::vector<std::thread> clerks;
    for (int clerk = 0; clerk < 3; clerk++) {
        clerks.emplace_back([&] {
            pthread_setname_np(pthread_self(), "clerk");
            for (long number = 1; is_open; number++) ledger.book(shop::read_order(number), number);
        });
    }
    std::thread auditor([&] {
        pthread_setname_np(pthread_self(), "auditor");
        for (int left = count > 1 ? std::atoi(words[1]) : 8; left > 0; left--) {
            std::this_thread::sleep_for(std::chrono::milliseconds(80));
            ledger.audit();
        }
        is_open = false;
    });
    auditor.join();
    for (std::thread &clerk : clerks) clerk.join();
}
