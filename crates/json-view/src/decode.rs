//! A file's bytes as text.

use std::borrow::Cow;

/// Bytes that are not text in an encoding that we read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("it is not UTF-8 text, nor UTF-16 with a byte order mark; save it as UTF-8")]
pub struct NotText;

/// The text in `bytes`: UTF-8, or what a byte order mark says.
pub fn decode(bytes: Vec<u8>) -> Result<String, NotText> {
    match encoding_rs::UTF_8.decode(&bytes) {
        (_, _, true) => Err(NotText),
        // A large file is not copied.
        (Cow::Borrowed(text), ..) if text.len() == bytes.len() => String::from_utf8(bytes).map_err(|_| NotText),
        (text, ..) => Ok(text.into_owned()),
    }
}
