//! Puts the events of each key in the order of their numbers.

use std::collections::HashMap;
use std::hash::Hash;

/// Sorts each key's items among the indices that they occupy. An item with no number does not move.
pub fn sort_within_keys<T, K: Eq + Hash>(
    items: Vec<T>,
    key_and_number: impl Fn(&T) -> Option<(K, i64)>,
) -> Vec<T> {
    let mut by_key: HashMap<K, Vec<(i64, usize)>> = HashMap::new();
    for (index, item) in items.iter().enumerate() {
        if let Some((key, number)) = key_and_number(item) {
            by_key.entry(key).or_default().push((number, index));
        }
    }
    let mut indexed: Vec<(usize, T)> = items.into_iter().enumerate().collect();
    for in_arrival in by_key.into_values() {
        let mut in_order = in_arrival.clone();
        in_order.sort_unstable();
        for ((_, from), (_, to)) in in_order.into_iter().zip(in_arrival) {
            indexed[from].0 = to;
        }
    }
    indexed.sort_by_key(|&(index, _)| index);
    indexed.into_iter().map(|(_, item)| item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_items_of_one_key_change_places() {
        let numbered = |name: &&str| Some((name.chars().next()?, name[1..].parse().ok()?));
        let sorted = sort_within_keys(vec!["a3", "b2", "x", "a1", "b5", "a2"], numbered);
        assert_eq!(sorted, ["a1", "b2", "x", "a2", "b5", "a3"]);
    }
}
