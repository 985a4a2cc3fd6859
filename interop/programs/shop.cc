// The lines that end in "added" are only in the second build.
#include <cstdlib>
#include <ctime>

volatile unsigned sink;

// A remark that moves all code below it. // added
// added
#define SPIN(ms) \
    for (long end = clock() + 1000L * (ms); clock() < end;) \
        for (unsigned i = 0; i < 200000; i++) sink = sink ^ i

template <class T> void total(T ms) { SPIN(ms); }
template <class Step> void apply(Step step) { step(); }

void run(long scale) {
    apply([] { SPIN(20); }); // added
    apply([] { SPIN(150); });
    apply([=] { SPIN(500 * scale); });
    total(short(4)); // added
    total(400);
    total(500L);
}

int main(int, char** arguments) { run(atol(arguments[1])); }
