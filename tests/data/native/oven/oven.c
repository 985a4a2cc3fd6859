// gcc -O1 -g -fno-omit-frame-pointer -static -nostdlib -Wl,--build-id,--eh-frame-hdr,-z,noseparate-code -o oven oven.c
static volatile unsigned long total;
static char flour[1 << 20];

static inline __attribute__((always_inline)) long call(long number, long a, long b) {
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(0) : "rcx", "r11", "memory");
    return number;
}

__attribute__((noinline)) static void knead(long n) {
    for (long i = 0; i < n; i++) total += i * i;
}

__attribute__((noinline)) static void fetch(void) {
    for (int i = 0; i < 6; i++) total += call(318, (long)flour, sizeof flour); // getrandom
}

__attribute__((noinline)) static void bake(void) {
    volatile char password[] = "hunter2-secret";
    knead(40000000);
    total += password[0];
}

void _start(void) {
    bake();
    fetch();
    call(60, 0, 0); // exit
}
