//! How a cluster's nodes divide the busy lanes, with no leader.

/// The lanes that this node holds, beside those of each other node.
#[derive(Clone, Copy, Debug)]
pub struct LaneShare<'a> {
    pub own: usize,
    pub others: &'a [usize],
}

impl LaneShare<'_> {
    /// Whether this node should take a free lane at once. One that holds more than the others do on
    /// average first gives them a chance.
    pub fn is_eager(self) -> bool {
        self.own * self.others.len() <= self.others.iter().sum()
    }

    /// How many lanes this node should hand over.
    pub fn surplus(self) -> usize {
        let total = self.own + self.others.iter().sum::<usize>();
        let fair = total.div_ceil(self.others.len() + 1);
        let someone_lacks = self.others.iter().any(|&other| other + 2 <= self.own);
        // A handover pauses the lane, so a node keeps up to a tenth more than its share.
        if someone_lacks && self.own > fair + fair / 10 { self.own - fair } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_hands_over_what_exceeds_an_even_share() {
        let surplus = |own, others| LaneShare { own, others }.surplus();
        assert_eq!([surplus(12, &[0]), surplus(6, &[6, 0]), surplus(2, &[0])], [6, 2, 1]);
        assert_eq!([surplus(9, &[]), surplus(1, &[0]), surplus(105, &[95])], [0; 3]);
    }

    #[test]
    fn the_least_busy_node_is_always_eager() {
        let eager = |own, others| LaneShare { own, others }.is_eager();
        assert!(eager(9, &[]) && eager(3, &[3, 3]) && eager(2, &[5, 3]));
        assert!(!eager(4, &[3, 3]));
    }
}
