//! Cuts text into the pieces that cl100k tokenizes one by one. tiktoken does it with this pattern, whose automaton each
//! thread would take longer to build than a whole call takes:
//!
//! ```text
//! '(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s+$|\s*[\r\n]|\s+(?!\S)|\s
//! ```

use std::sync::LazyLock;

use regex_syntax::hir::{self, ClassUnicodeRange, Hir, HirKind};

const CONTRACTIONS: [&str; 8] = ["'s", "'ſ", "'d", "'m", "'t", "'ll", "'ve", "'re"];

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Letter,
    Number,
    Space,
    Other,
}

/// From the tables that tiktoken uses. Those of the standard library may be of another version of Unicode.
static LETTERS: LazyLock<Vec<ClassUnicodeRange>> = LazyLock::new(|| ranges(r"\p{L}"));
static NUMBERS: LazyLock<Vec<ClassUnicodeRange>> = LazyLock::new(|| ranges(r"\p{N}"));

fn ranges(pattern: &str) -> Vec<ClassUnicodeRange> {
    match regex_syntax::parse(pattern).map(Hir::into_kind) {
        Ok(HirKind::Class(hir::Class::Unicode(class))) => class.ranges().to_vec(),
        _ => Vec::new(),
    }
}

fn class(character: char) -> Class {
    let is_in = |ranges: &[ClassUnicodeRange]| {
        ranges
            .get(ranges.partition_point(|range| range.end() < character))
            .is_some_and(|range| range.start() <= character)
    };
    match character {
        'a'..='z' | 'A'..='Z' => Class::Letter,
        '0'..='9' => Class::Number,
        _ if character.is_whitespace() => Class::Space,
        '\u{80}'.. if is_in(&LETTERS) => Class::Letter,
        '\u{80}'.. if is_in(&NUMBERS) => Class::Number,
        _ => Class::Other,
    }
}

pub(super) fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece;
        (piece, text) = text.split_at_checked(text.len() - after_piece(text)?.len())?;
        Some(piece)
    })
}

/// What follows the first piece of `text`, if it has one.
fn after_piece(text: &str) -> Option<&str> {
    let mut characters = text.chars();
    let (first, rest) = (characters.next()?, characters.as_str());
    let is = |wanted: Class| move |character: char| class(character) == wanted;
    let after_contraction = |contraction: &&str| {
        text.split_at_checked(contraction.len()).filter(|(start, _)| start.eq_ignore_ascii_case(contraction))
    };
    if let Some((_, rest)) = CONTRACTIONS.iter().filter(|_| first == '\'').find_map(after_contraction) {
        return Some(rest);
    }
    let after_marks = || rest.trim_start_matches(is(Class::Other)).trim_start_matches(['\r', '\n']);
    Some(match (class(first), characters.next().map(class)) {
        (Class::Number, _) => (0..2).fold(rest, |rest, _| rest.strip_prefix(is(Class::Number)).unwrap_or(rest)),
        (Class::Letter, _) | (_, Some(Class::Letter)) if !matches!(first, '\r' | '\n') => {
            rest.trim_start_matches(is(Class::Letter))
        }
        (Class::Other, _) => after_marks(),
        (_, Some(Class::Other)) if first == ' ' => after_marks(),
        _ => after_spaces(text)?,
    })
}

fn after_spaces(text: &str) -> Option<&str> {
    let (spaces, rest) = text.split_at_checked(text.len() - text.trim_start().len())?;
    // The last of several spaces belongs to the word after it.
    let last_space = || spaces.char_indices().next_back().map(|(at, _)| at).filter(|at| *at > 0);
    let end = spaces.rfind(['\r', '\n']).map(|at| at + 1).or_else(last_space).filter(|_| !rest.is_empty());
    text.get(end.unwrap_or(spaces.len())..)
}
