// Lets a program sample itself as `perf record --call-graph dwarf` would.
//
// Each SAMPLE() appends to the file `samples` the registers in perf's order, the length of the
// stack's copy, and that copy. The program's mappings go to the file `maps`.

#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#ifndef COPIED
#define COPIED 32768
#endif

static volatile int sink;

// A function that is neither inlined nor left by a jump.
#define FUNCTION(name, body) __attribute__((noinline)) void name(void) { body; sink++; }

#ifdef __x86_64__
#define SAMPLE() __asm__ volatile("int3; nop" ::: "memory")
// The trap flag makes the processor take a sample after every instruction.
#define SAMPLE_EACH_STEP(code) do { \
    __asm__ volatile("pushf; orq $0x100, (%%rsp); popf" ::: "memory", "cc"); \
    code; \
    stops_stepping = 1; \
} while (0)
#else
#define SAMPLE() __asm__ volatile("brk #0; nop" ::: "memory")
#endif

static int samples;
static volatile int stops_stepping;

static void put(int file, const void *bytes, size_t size) {
    if (write(file, bytes, size) != (ssize_t)size) _exit(1);
}

static void take_sample(int signal, siginfo_t *info, void *context) {
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
#ifdef __x86_64__
    static const int order[] = {
        REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    };
    uint64_t registers[17], sp = machine->gregs[REG_RSP];
    for (int i = 0; i < 17; i++) registers[i] = machine->gregs[order[i]];
    if (stops_stepping) machine->gregs[REG_EFL] &= ~0x100;
#else
    uint64_t registers[33], sp = machine->sp;
    for (int i = 0; i < 31; i++) registers[i] = machine->regs[i];
    registers[31] = sp;
    registers[32] = machine->pc;
    machine->pc += 4;
#endif
    // The program's name lies at the top of the stack.
    uint64_t above = (getauxval(AT_EXECFN) - sp) & ~7ul, size = above < COPIED ? above : COPIED;
    put(samples, registers, sizeof registers);
    put(samples, &size, sizeof size);
    put(samples, (void *)sp, size);
}

// Runs a function in a new thread, above whose stack there is enough memory to copy.
static inline void run_in_thread(void *function(void *)) {
    static _Alignas(4096) char memory[(1 << 20) + COPIED];
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, memory, 1 << 20);
    pthread_create(&thread, &attributes, function, 0);
    pthread_join(thread, 0);
}

__attribute__((constructor)) static void start_sampling(void) {
    samples = creat("samples", 0600);
    struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO};
    sigaction(SIGTRAP, &action, 0);
}

__attribute__((destructor)) static void save_maps(void) {
    int from = open("/proc/self/maps", O_RDONLY), to = creat("maps", 0600);
    char text[4096];
    for (ssize_t size; (size = read(from, text, sizeof text)) > 0;) put(to, text, size);
}
