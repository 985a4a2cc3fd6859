static volatile int seed;
namespace geo {
struct Mesh {
    __attribute__((noipa)) int area(int n) const { return n * seed; }
};
__attribute__((noipa)) int scale(int n) { return n + seed; }
__attribute__((noipa)) int scale(long n) { return n - seed; }
namespace {
inline __attribute__((always_inline)) int both(int n) { return n / seed; }
__attribute__((noipa)) int alone(int n) { return both(n) + 1; }
}
extern "C" int plain(int n) { return alone(n) + Mesh().area(n); }
int (*out_of_line)(int) = both;
}
