//! The layout of the vocabulary, shared with the build script. A slot holds 0, or the offset of a record: a length and
//! that many bytes. Records are in the order of their ranks, so offsets compare as ranks do.

pub const SLOTS: usize = 1 << 18;

/// The slots in which `token` may be, in order.
pub fn probes(token: &[u8]) -> impl Iterator<Item = usize> + use<> {
    let fnv = token.iter().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193));
    let first = (fnv ^ (fnv >> 15)) as usize % SLOTS;
    (first..first + SLOTS).map(|slot| slot % SLOTS)
}
