//! Two methods of one name, one of which starts with code that is inlined from another file.
#![no_std]

mod tax;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }

struct Cart;
struct Order;

impl Cart {
    #[inline(never)]
    fn total(price: u64) -> u64 {
        tax::taxed(price) ^ 7
    }
}

impl Order {
    #[inline(never)]
    fn total(price: u64) -> u64 {
        price * 31
    }
}

#[no_mangle]
pub extern "C" fn checkout(price: u64) -> u64 {
    Cart::total(price) + Order::total(price)
}
