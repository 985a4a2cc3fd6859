//! Sorting by a small number first, which needs no comparisons.

/// Items in the order of their buckets, and else as they came; and where each bucket ends.
pub(crate) fn counted<T: Copy + Default>(
    items: impl Iterator<Item = T> + Clone,
    (buckets, bucket): (usize, impl Fn(T) -> usize),
) -> (Vec<T>, Vec<u32>) {
    let mut next = vec![0u32; buckets];
    for item in items.clone() {
        next[bucket(item)] += 1;
    }
    let count = next.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
    let mut order = vec![T::default(); count as usize];
    for item in items {
        let at = &mut next[bucket(item)];
        order[*at as usize] = item;
        *at += 1;
    }
    (order, next)
}

/// Items in the order of their buckets, and within a bucket in that of their keys.
pub(crate) fn sorted<K: Ord + Send>(
    items: impl Iterator<Item = usize> + Clone,
    (buckets, bucket): (usize, impl Fn(usize) -> usize),
    key: impl Fn(usize) -> K,
) -> Vec<u32> {
    let (mut order, next) = counted(items.map(|item| item as u32), (buckets, |item| bucket(item as usize)));
    let mut start = 0;
    let mut keyed = Vec::new();
    for end in next {
        if let run @ [_, _, ..] = &mut order[std::mem::replace(&mut start, end as usize)..end as usize] {
            keyed.extend(run.iter().map(|&item| (key(item as usize), item)));
            crate::parallel::sort(&mut keyed);
            for (place, (_, item)) in run.iter_mut().zip(keyed.drain(..)) {
                *place = item;
            }
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn buckets_give_the_order_of_a_plain_sort(items in prop::collection::vec((0..9usize, 0..5u8), 0..60)) {
            let mut plain: Vec<u32> = (0..items.len() as u32).collect();
            plain.sort_by_key(|&item| items[item as usize]);
            prop_assert_eq!(super::sorted(0..items.len(), (9, |item| items[item].0), |item| items[item].1), plain);
        }
    }
}
