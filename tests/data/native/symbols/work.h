static volatile int seed;

static inline __attribute__((always_inline)) int stir(int n) {
    return n / (seed + 3);
}
