/* A program with phases and threads, to record. It reads, three workers index while a timer
 * flushes four times a second, and then it sorts and writes.
 *
 *   indexer [SECONDS [ROUNDS]]    more ROUNDS make the hash of the indexing phase slower
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline)) static
enum { WORKERS = 3, WORDS = 1 << 14, LETTERS = 16, PASSES_IN_A_SECOND = 60 };

static char words[WORDS][LETTERS];
static atomic_uint buckets[WORDS];
static atomic_bool is_indexed;
static int passes, rounds = 4;
static volatile unsigned long sink;

FUNCTION unsigned long hash(const char *word, int rounds) {
    unsigned long sum = 5381;
    while (rounds--)
        for (const char *letter = word; *letter; letter++)
            sum = sum * 33 ^ *letter;
    return sum;
}

FUNCTION void parse_word(int at) {
    snprintf(words[at], LETTERS, "%lx", at * 2654435761ul);
    sink += hash(words[at], 2);
}

FUNCTION void read_input(void) {
    for (int pass = 0; pass < 2 * passes; pass++)
        for (int at = 0; at < WORDS; at++) parse_word(at);
}

FUNCTION void insert(const char *word) { buckets[hash(word, rounds) % WORDS]++; }

FUNCTION void index_words(void) {
    for (int at = 0; at < WORDS; at++) insert(words[at]);
}

FUNCTION void *work(void *unused) {
    pthread_setname_np(pthread_self(), "worker");
    for (int pass = 0; pass < 2 * passes; pass++) {
        index_words();
        usleep(2000);
    }
    return unused;
}

FUNCTION void checksum(void) {
    for (int at = 0; at < 400 * WORDS; at++) sink += buckets[at % WORDS];
}

FUNCTION void *flush(void *unused) {
    pthread_setname_np(pthread_self(), "flusher");
    for (; !is_indexed; usleep(250000)) checksum();
    return unused;
}

FUNCTION int compare(const void *one, const void *other) { return strcmp(one, other); }

FUNCTION void write_output(void) {
    FILE *out = fopen("/dev/null", "w");
    for (int pass = 0; pass < passes; pass++) {
        qsort(words, WORDS, LETTERS, compare);
        for (int at = 0; at < WORDS; at++) fprintf(out, "%s %u\n", words[at], buckets[at]);
    }
    fclose(out);
}

int main(int count, char **arguments) {
    passes = PASSES_IN_A_SECOND * (count > 1 ? atof(arguments[1]) : 1);
    if (count > 2) rounds = atoi(arguments[2]);
    pthread_t workers[WORKERS], flusher;
    read_input();
    pthread_create(&flusher, NULL, flush, NULL);
    for (int at = 0; at < WORKERS; at++) pthread_create(&workers[at], NULL, work, NULL);
    for (int at = 0; at < WORKERS; at++) pthread_join(workers[at], NULL);
    is_indexed = 1;
    pthread_join(flusher, NULL);
    write_output();
}
