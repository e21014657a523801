//! Finds the end of a JSON string, and reads its text. Strings are most of any execution, and one can be all of it.

use serde::de::{Deserializer as _, Visitor};

/// serde copies a string twice, so a long one is given to it in pieces of about this size.
const PIECE_BYTES: usize = 64 << 10;

/// The text between a string's quotes, with its escapes read.
pub(crate) fn unescaped(mut rest: &str) -> Option<String> {
    let is_in_no_escape = |letter: char| !letter.is_ascii_hexdigit() && !r#"\"/nrtu"#.contains(letter);
    let mut text = String::with_capacity(rest.len());
    while !rest.is_empty() {
        let least = rest.floor_char_boundary(PIECE_BYTES);
        let piece;
        (piece, rest) =
            rest.split_at_checked(rest.get(least..)?.find(is_in_no_escape).map_or(rest.len(), |at| least + at))?;
        serde_json::Deserializer::from_str(&["\"", piece, "\""].concat()).deserialize_bytes(Append(&mut text)).ok()?;
    }
    Some(text)
}

struct Append<'t>(&'t mut String);

impl Visitor<'_> for Append<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<(), E> {
        for chunk in bytes.utf8_chunks() {
            self.0.push_str(chunk.valid());
            // A surrogate arrives as three invalid bytes, of which this is the first.
            if chunk.invalid().first() == Some(&0xED) {
                self.0.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Ok(())
    }
}

/// Where the string whose text starts at `at` has ended.
pub(crate) fn string_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(quote) = next_quote(bytes, at) {
        at = quote + 1;
        let before = bytes.get(..quote).unwrap_or_default();
        if before.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0 {
            return at;
        }
        // A string with one escaped quote is often JSON or HTML, with thousands more.
        while has_only_escaped_quotes(bytes, at) == Some(true) {
            at += 8;
        }
    }
    bytes.len()
}

/// Whether each quote among the eight bytes from `at` follows exactly one backslash.
fn has_only_escaped_quotes(bytes: &[u8], at: usize) -> Option<bool> {
    let window: &[u8; 10] = bytes.get(at - 2..)?.first_chunk()?;
    let marks_from = |start: usize, byte| Some(marks(window.get(start..)?.first_chunk()?, byte));
    Some(marks_from(2, b'"')? & (!marks_from(1, b'\\')? | marks_from(0, b'\\')?) == 0)
}

/// Looks at eight bytes at a time. Quotes stand so close together that a vector search costs more to start than it saves.
fn next_quote(bytes: &[u8], at: usize) -> Option<usize> {
    let (words, rest) = bytes.get(at..)?.as_chunks();
    let in_words = words.iter().map(|word| marks(word, b'"')).enumerate().find(|(_, marks)| *marks != 0);
    Some(
        at + match in_words {
            Some((index, marks)) => index * 8 + marks.trailing_zeros() as usize / 8,
            None => words.len() * 8 + rest.iter().position(|byte| *byte == b'"')?,
        },
    )
}

/// The top bit of each byte of `word` that is `byte`.
fn marks(word: &[u8; 8], byte: u8) -> u64 {
    const LOW_BITS: u64 = u64::from_le_bytes([0x7f; 8]);
    let others = u64::from_le_bytes(*word) ^ u64::from_le_bytes([byte; 8]);
    !(((others & LOW_BITS) + LOW_BITS) | others | LOW_BITS)
}
