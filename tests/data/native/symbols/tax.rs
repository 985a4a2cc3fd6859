#[inline(always)]
pub fn taxed(price: u64) -> u64 {
    price * 119
}
