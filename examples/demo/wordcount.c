// The program in the bundled recording: it counts and ranks made-up words. It uses no library, so
// that its own binary names every frame on any machine. To record it again, as root on x86-64:
//
//   cc -O0 -g -fno-omit-frame-pointer -nostdlib -static -ffile-prefix-map="$PWD"=. \
//       -o examples/demo/wordcount examples/demo/wordcount.c
//   cp examples/demo/wordcount /wordcount
//   perf record -N -g -e cpu-clock:u -F 1000 -o examples/demo/perf.data /wordcount

enum { LETTERS = 6, SLOTS = 1 << 15, WORDS = 3000000 };

struct entry {
    char word[LETTERS];
    unsigned count;
};

static struct entry table[SLOTS];
static unsigned long seed = 1;

static void next_word(char *word) {
    for (int i = 0; i < LETTERS; i++) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        word[i] = 'a' + (seed >> 40) % 5;
    }
}

static unsigned hash(const char *word) {
    unsigned sum = 0;
    for (int i = 0; i < LETTERS; i++)
        sum = sum * 31 + word[i];
    return sum;
}

static int compare(const char *a, const char *b) {
    for (volatile int i = 0; i < LETTERS; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

static struct entry *find(const char *word) {
    unsigned slot = hash(word) % SLOTS;
    while (table[slot].count && compare(table[slot].word, word))
        slot = (slot + 1) % SLOTS;
    return &table[slot];
}

static void count_words(void) {
    char word[LETTERS];
    for (int n = 0; n < WORDS; n++) {
        next_word(word);
        struct entry *entry = find(word);
        for (int i = 0; i < LETTERS; i++)
            entry->word[i] = word[i];
        entry->count++;
    }
}

static unsigned rank_words(void) {
    unsigned ranks = 0;
    for (int a = 0; a < SLOTS; a += 32)
        for (int b = 0; b < SLOTS; b++)
            ranks += compare(table[b].word, table[a].word) < 0;
    return ranks;
}

int main(void) {
    count_words();
    return rank_words() == 0;
}

void _start(void) {
    // Clearing the frame pointer ends the call chain here.
    __asm__ volatile("xor %ebp, %ebp; call main; mov %eax, %edi; mov $60, %eax; syscall");
}
