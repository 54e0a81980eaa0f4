//! A weighted fair queue: each key with items waiting gets an equal share of the cost that is served.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hash::Hash;

pub struct FairQueue<K, T> {
    /// Each key's items with their costs, oldest first. No line is empty.
    lines: HashMap<K, VecDeque<(usize, T)>>,
    /// The keys, by the virtual time at which their first items would finish, and then by arrival.
    heads: BTreeMap<(u64, u64), K>,
    /// The total cost that a key would have been served so far, had it always had items waiting.
    virtual_time: u64,
    /// Cost that has been served, but was too little to divide between the keys. If it were dropped,
    /// cheap items would never advance the virtual time, and a dearer one would wait for them all.
    remainder: usize,
    arrivals: u64,
    len: usize,
}

impl<K: Clone + Eq + Hash, T> Default for FairQueue<K, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Clone + Eq + Hash, T> FairQueue<K, T> {
    pub fn new() -> Self {
        Self {
            lines: HashMap::new(),
            heads: BTreeMap::new(),
            virtual_time: 0,
            remainder: 0,
            arrivals: 0,
            len: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn push(&mut self, key: K, cost: usize, item: T) {
        if !self.lines.contains_key(&key) {
            self.schedule(key.clone(), cost);
        }
        self.lines.entry(key).or_default().push_back((cost, item));
        self.len += 1;
    }

    /// The next item to serve, with its cost.
    pub fn pop(&mut self) -> Option<(usize, T)> {
        let (_, key) = self.heads.pop_first()?;
        let sharers = self.lines.len();
        let line = self.lines.get_mut(&key)?;
        let (cost, item) = line.pop_front()?;
        let served = self.remainder + cost;
        self.virtual_time += (served / sharers) as u64;
        self.remainder = served % sharers;
        self.len -= 1;
        match line.front() {
            Some(&(next_cost, _)) => self.schedule(key, next_cost),
            None => drop(self.lines.remove(&key)),
        }
        Some((cost, item))
    }

    /// Makes room, by removing the newest item of the key that has the most.
    pub fn shed(&mut self) -> Option<T> {
        let (key, line) = self.lines.iter_mut().max_by_key(|(_, line)| line.len())?;
        let (_, item) = line.pop_back()?;
        self.len -= 1;
        if line.is_empty() {
            let key = key.clone();
            self.lines.remove(&key);
            self.heads.retain(|_, head| *head != key);
        }
        Some(item)
    }

    fn schedule(&mut self, key: K, cost: usize) {
        self.arrivals += 1;
        self.heads.insert((self.virtual_time + cost as u64, self.arrivals), key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drain(queue: &mut FairQueue<u32, u32>) -> Vec<u32> {
        std::iter::from_fn(|| queue.pop()).map(|(_, item)| item).collect()
    }

    #[test]
    fn a_small_item_passes_the_backlogs_of_many_keys() {
        let mut queue = FairQueue::new();
        (0..1_280).for_each(|item| queue.push(item % 10, 1_000, item));
        queue.pop();

        queue.push(99, 1, 9_999);

        assert_eq!(queue.pop(), Some((1, 9_999)));
        assert_eq!(drain(&mut queue), Vec::from_iter(1..1_280));
    }

    #[test]
    fn a_large_item_is_not_starved_by_small_ones() {
        let mut queue = FairQueue::new();
        (0..1_000).for_each(|item| queue.push(1, 10, item));
        queue.push(2, 1_000, 9_999);

        let position = drain(&mut queue).iter().position(|&item| item == 9_999).unwrap();

        assert!((100..=200).contains(&position), "{position}");
    }

    #[test]
    fn items_that_cost_less_than_the_number_of_keys_starve_no_other() {
        let mut queue = FairQueue::new();
        (0..1_000).for_each(|item| queue.push(1, 1, item));
        queue.push(2, 10, 9_999);

        let position = drain(&mut queue).iter().position(|&item| item == 9_999).unwrap();

        assert!((10..=20).contains(&position), "{position}");
    }

    #[test]
    fn the_longest_line_is_shed_first() {
        let mut queue = FairQueue::new();
        (0..3).for_each(|item| queue.push(1, 1, item));
        queue.push(2, 1, 9);

        assert_eq!([queue.shed(), queue.shed()], [Some(2), Some(1)]);
        queue.shed();
        assert_eq!((queue.len(), drain(&mut queue).len()), (1, 1));
    }
}
