#include "work.h"

__attribute__((noipa)) static int hidden(int n) {
    while (n > 9) n = stir(n);
    return n;
}

__attribute__((noipa)) int exported(int n) {
    return hidden(stir(n)) + 1;
}

int (*volatile out_of_line)(int) = stir;

void _start(void) {
    for (;;) exported(out_of_line(99));
}
