//! Finds the bits of text that every rule starts from: parts of telling names, and a few other signs.
//!
//! All of an execution is searched for them, so this is the one hot loop of redaction. A regular expression or an
//! automaton takes several times as long on so many short patterns, since each of their steps waits for the last.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Anchored, Input, MatchKind, StartKind};

use super::languages;

/// A part of every English name that [`Secrecy`](super::Secrecy) knows.
#[rustfmt::skip]
const OF_NAMES: [&str; 25] = [
    "pass", "pw", "psk", "secr", "token", "key", "auth", "cookie", "sig", "cred", "jwt", "bearer", "hmac", "pat", "otp", "cvv",
    "cvc", "mnemonic", "sessid", "pin", "recovery", "backup", "scratch", "seed", "securestring",
];
/// What marks a secret in text that has no name for it.
const SIGNS: [&str; 15] = [
    " -p",
    " -a",
    " -u",
    " -w",
    "--user",
    "basic ",
    "buffer.from",
    "btoa(",
    "identified by",
    "@tcp(",
    "net user",
    "jdbc:oracle",
    "code is ",
    "code: ",
    "is your ",
];
const URL_MARKS: [&str; 2] = ["://", r":\/\/"];
const TABLE_BITS: u32 = 15;

/// What kind of text was found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fragment {
    Name,
    ForeignName,
    Sign,
    Url,
}

struct Finder {
    /// Whether a fragment starts with three bytes of this hash.
    starts: Box<[bool; 1 << TABLE_BITS]>,
    whole: Option<AhoCorasick>,
    kinds: Vec<Fragment>,
}

static FINDER: LazyLock<Finder> = LazyLock::new(|| {
    let lists: [(&[&str], Fragment); 4] = [
        (&OF_NAMES, Fragment::Name),
        (&languages::FRAGMENTS, Fragment::ForeignName),
        (&SIGNS, Fragment::Sign),
        (&URL_MARKS, Fragment::Url),
    ];
    let (texts, kinds): (Vec<&str>, Vec<Fragment>) =
        lists.into_iter().flat_map(|(texts, kind)| texts.iter().map(move |text| (*text, kind))).unzip();
    let mut starts = Box::new([false; 1 << TABLE_BITS]);
    for text in &texts {
        let &[a, b, ref rest @ ..] = text.as_bytes() else { continue };
        // After a fragment of two bytes, any third may come.
        for c in rest.first().map_or(0..=u8::MAX, |c| *c..=*c) {
            starts.get_mut(slot([a, b, c, 0])).into_iter().for_each(|start| *start = true);
        }
    }
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).start_kind(StartKind::Anchored).match_kind(MatchKind::LeftmostLongest);
    Finder { starts, whole: builder.prefilter(false).build(texts).ok(), kinds }
});

/// A hash of the first three bytes, whatever their case.
fn slot(bytes: [u8; 4]) -> usize {
    ((u32::from_le_bytes(bytes) | 0x0020_2020).wrapping_mul(0x3779_B100) >> (32 - TABLE_BITS)) as usize
}

/// The first fragment that starts within `starts`.
pub(super) fn next(text: &[u8], starts: Range<usize>) -> Option<(Range<usize>, Fragment)> {
    let finder = &*FINDER;
    let may_start = |bytes: [u8; 4]| finder.starts.get(slot(bytes)).is_some_and(|start| *start);
    let at_place = |at: usize| {
        let found = finder.whole.as_ref()?.find(Input::new(text).range(at..).anchored(Anchored::Yes))?;
        Some((found.range(), *finder.kinds.get(found.pattern().as_usize())?))
    };
    let (mut at, end) = (starts.start, starts.end.min(text.len()));
    while at < end {
        // Sixteen places are ruled out with one branch.
        if let Some(block) = text.get(at..).and_then(<[u8]>::first_chunk::<19>)
            && !block.array_windows().fold(false, |found, bytes| found | may_start(*bytes))
        {
            at += 16;
            continue;
        }
        for place in at..end.min(at + 16) {
            let byte = |offset: usize| text.get(place + offset).copied().unwrap_or(0);
            let is_candidate = may_start([byte(0), byte(1), byte(2), 0]);
            if let Some(found) = is_candidate.then(|| at_place(place)).flatten() {
                return Some(found);
            }
        }
        at += 16;
    }
    None
}

/// The first part of a name at or after `from`.
pub(super) fn next_name(text: &str, mut from: usize) -> Option<Range<usize>> {
    loop {
        match next(text.as_bytes(), from..text.len())? {
            (place, Fragment::Name | Fragment::ForeignName) => return Some(place),
            (place, _) => from = place.start + 1,
        }
    }
}

/// The word around `place`, if it is short enough to be a name.
pub(super) fn word_around(text: &str, place: Range<usize>) -> Option<Range<usize>> {
    const LONGEST: usize = 80;
    let is_in_name = |letter: &char| letter.is_alphanumeric() || matches!(letter, '_' | '-');
    // Where words have no spaces between them, a name ends with the part that was found.
    let is_spaced = |letter: &char| is_in_name(letter) && *letter < '\u{0900}';
    let before: usize =
        text.get(..place.start)?.chars().rev().take(LONGEST).take_while(is_spaced).map(char::len_utf8).sum();
    let after: usize = text.get(place.end..)?.chars().take(LONGEST).take_while(is_spaced).map(char::len_utf8).sum();
    Some(place.start - before..place.end + after).filter(|word| word.len() <= LONGEST)
}
