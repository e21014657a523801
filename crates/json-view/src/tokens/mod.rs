//! Counts cl100k tokens, exactly as tiktoken does.

mod pieces;
mod table;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use self::pieces::pieces;

static SLOTS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/slots"));
static RECORDS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/records"));

/// The number of cl100k tokens in `text`.
pub fn count_tokens(text: &str) -> usize {
    pieces(text).map(str::as_bytes).map(|piece| if rank(piece).is_some() { 1 } else { merged(piece) }).sum()
}

fn rank(token: &[u8]) -> Option<usize> {
    let offset = |slot: usize| Some(u32::from_le_bytes(*SLOTS.as_chunks().0.get(slot)?) as usize).filter(|at| *at > 0);
    let record =
        |at: usize| RECORDS.get(at..)?.split_first().and_then(|(length, rest)| rest.get(..usize::from(*length)));
    table::probes(token).map_while(offset).find(|at| record(*at) == Some(token))
}

/// How many tokens are left of `piece` when neighbours have been joined, the lowest rank first.
#[allow(clippy::indexing_slicing, reason = "every index is a position in piece, or its end")]
fn merged(piece: &[u8]) -> usize {
    const JOINED: usize = usize::MAX;
    // For each part's start, the start of the part after it and before it.
    let mut links: Vec<(usize, usize)> = (0..=piece.len()).map(|at| (at + 1, at.wrapping_sub(1))).collect();
    let pair = |start: usize, end: usize| Some(Reverse((rank(piece.get(start..end)?)?, start, end)));
    let (mut pairs, mut count) =
        ((0..piece.len()).filter_map(|at| pair(at, at + 2)).collect::<BinaryHeap<_>>(), piece.len());
    while let Some(Reverse((_, start, end))) = pairs.pop() {
        let (middle, before) = links[start];
        if links.get(middle).is_some_and(|(after, _)| *after == end) {
            (links[start].0, links[middle].0, links[end].1, count) = (end, JOINED, start, count - 1);
            pairs.extend(pair(before, end).into_iter().chain(pair(start, links[end].0)));
        }
    }
    count
}
