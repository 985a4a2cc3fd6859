// The lines that end in "added" are only in the second build.
use std::hint::black_box;

unsafe extern "C" {
    safe fn clock() -> i64;
}

// A remark that moves all code below it. // added
// added
macro_rules! spin {
    ($ms:expr) => {{
        let end = clock() + 1000 * $ms;
        while clock() < end {
            let mut i = 0u32;
            while i < 200_000 {
                i = black_box(i) + 1;
            }
        }
    }};
}

#[inline(never)]
fn total<T: Into<i64>>(ms: T) {
    let ms: i64 = ms.into();
    spin!(ms);
}

#[inline(never)]
fn apply(step: &dyn Fn()) {
    black_box(step)();
}

fn main() {
    let scale: i64 = std::env::args().nth(1).unwrap().parse().unwrap();
    apply(&|| spin!(20)); // added
    apply(&|| spin!(150));
    apply(&|| spin!(500 * scale));
    total(4u8); // added
    total(400u32);
    total(500i64);
}
