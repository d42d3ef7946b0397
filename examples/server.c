/* A server that is slow though its processors are idle: each request needs a lock that a
 * background thread holds while it waits for something else.
 *
 *   cc -O1 -g -o server server.c && perf-hists record --wall -- ./server
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline)) static
enum { WORKERS = 4, FLUSHES = 20 };

static pthread_rwlock_t cache_lock = PTHREAD_RWLOCK_INITIALIZER;
static atomic_bool stopping;
static volatile long work;

FUNCTION void parse_request(void) {
    for (int i = 0; i < 200000; i++) work++;
}

FUNCTION void cache_lookup(void) {
    pthread_rwlock_rdlock(&cache_lock);
    work++;
    pthread_rwlock_unlock(&cache_lock);
}

FUNCTION void next_request(void) { usleep(2000); }

FUNCTION void *serve(void *unused) {
    pthread_setname_np(pthread_self(), "worker");
    while (!stopping) {
        next_request();
        parse_request();
        cache_lookup();
    }
    return unused;
}

/* It stands for a slow disk, or a call to another service. */
FUNCTION void write_snapshot(void) { usleep(80000); }

FUNCTION void flush_cache(void) {
    pthread_rwlock_wrlock(&cache_lock);
    write_snapshot();
    pthread_rwlock_unlock(&cache_lock);
}

int main(void) {
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) pthread_create(&workers[i], NULL, serve, NULL);
    pthread_setname_np(pthread_self(), "flusher");
    for (int i = 0; i < FLUSHES; i++) {
        usleep(20000);
        flush_cache();
    }
    stopping = 1;
    for (int i = 0; i < WORKERS; i++) pthread_join(workers[i], NULL);
}
