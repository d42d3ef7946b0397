// cc -O2 -g -o orders orders.c
//
// Adds up a long list of orders, which lie in memory in no useful order. docs/data-types.md finds
// out which fields the program waits for.

#include <stdio.h>
#include <stdlib.h>

struct order {
    struct order *next;
    char is_open;
    double price;
    char customer[96];
    struct {
        int ordered, shipped;
    } items;
};

enum { ORDERS = 1 << 19, STEP = 305977, ROUNDS = 10 };

__attribute__((noinline)) static long unshipped(const struct order *order) {
    long items = 0;
    for (; order; order = order->next)
        if (order->is_open)
            items += order->items.ordered - order->items.shipped;
    return items;
}

int main(void) {
    struct order *all = aligned_alloc(64, ORDERS * sizeof *all);
    if (!all)
        return 1;
    for (long count = 1, at = 0; count <= ORDERS; count++) {
        long next = (at + STEP) % ORDERS;
        all[at] = (struct order){count < ORDERS ? all + next : NULL, 1, .items = {3, 1}};
        at = next;
    }
    for (int round = 0; round < ROUNDS; round++)
        printf("%ld\n", unshipped(all));
    return 0;
}
