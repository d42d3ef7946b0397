/* A program in which one function makes nearly all the calls to write, and another writes nearly
 * all the bytes.
 *
 *   cc -O1 -g -o writers writers.c && perf-hists record -e syscalls:sys_enter_write -- ./writers
 */
#include <fcntl.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline)) static
enum { REQUESTS = 200, REQUESTS_PER_SNAPSHOT = 50 };

static char state[1 << 20];

FUNCTION int log_request(int file) { return write(file, "served\n", 7) < 0; }

FUNCTION int save_snapshot(int file) { return write(file, state, sizeof state) < 0; }

int main(void) {
    int file = open("/dev/null", O_WRONLY), failed = 0;
    for (int i = 1; i <= REQUESTS; i++) {
        failed |= log_request(file);
        if (i % REQUESTS_PER_SNAPSHOT == 0) failed |= save_snapshot(file);
    }
    return failed;
}
