//! How large a reply may be, and the search for the largest one that is.

use crate::count_tokens;

/// A size in cl100k tokens. It also allows four bytes a token and no more, because other tokenizers charge far more
/// for repeated letters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Budget(usize);

impl Budget {
    /// The smallest budget, in tokens: below it a reply has no room to say what it left out.
    pub const MINIMUM: usize = 400;

    /// A budget of `tokens`, or [`Budget::MINIMUM`] if that is more.
    pub const fn new(tokens: usize) -> Self {
        Self(if tokens < Self::MINIMUM { Self::MINIMUM } else { tokens })
    }

    /// The ceiling for a client that takes `limit` tokens: 40%, as Claude counts up to 2.5 times as many as cl100k.
    pub const fn for_client(limit: usize) -> Self {
        Self::new(limit / 5 * 2)
    }

    /// The most tokens allowed.
    pub const fn tokens(self) -> usize {
        self.0
    }

    /// The most bytes allowed.
    pub const fn bytes(self) -> usize {
        self.0.saturating_mul(4)
    }

    /// Whether `text` is within the budget.
    pub fn fits(self, text: &str) -> bool {
        // A token is at least a byte, so short text needs no counting.
        text.len() <= self.0 || self.cost(text) <= self.0
    }

    /// How much of the budget `text` uses. Text past the byte limit is not tokenized.
    pub fn cost(self, text: &str) -> usize {
        let by_bytes = text.len().div_ceil(4);
        if by_bytes > self.0 { by_bytes } else { count_tokens(text).max(by_bytes) }
    }

    /// The reply of `build(n)` for the largest `n` up to `most` that fits, or for `least` if none does. Replies must
    /// grow with `n`.
    pub fn largest<T: serde::Serialize>(
        self,
        least: usize,
        most: usize,
        mut build: impl FnMut(usize) -> crate::Reply<T>,
    ) -> crate::Reply<T> {
        let (mut fitting, mut too_large, mut best) = (least.min(most), most + 1, None);
        let mut n = most;
        while n > fitting {
            let reply = build(n);
            let cost = self.cost(&reply.to_json());
            if cost <= self.0 {
                (fitting, best) = (n, Some(reply));
                // Within a tenth of the budget, one more row is not worth another count.
                if cost * 10 >= self.0 * 9 {
                    break;
                }
            } else {
                too_large = n;
            }
            if too_large - fitting <= 1 {
                break;
            }
            let in_proportion = n.saturating_mul(self.0) / cost.max(1) * 19 / 20;
            let is_open = fitting < in_proportion && in_proportion < too_large;
            n = if is_open { in_proportion } else { fitting.midpoint(too_large) };
        }
        best.unwrap_or_else(|| build(fitting))
    }

    /// The reply for the first of `levels` that fits, or else for `smallest`.
    pub fn first_fitting<T: serde::Serialize, L: Copy, const N: usize>(
        self,
        levels: [L; N],
        smallest: L,
        mut build: impl FnMut(L) -> crate::Reply<T>,
    ) -> crate::Reply<T> {
        let fitting = levels.into_iter().map(&mut build).find(|reply| self.fits(&reply.to_json()));
        fitting.unwrap_or_else(|| build(smallest))
    }
}
