//! A redacting view of raw JSON, and fitting it into a token budget. It knows nothing of n8n.
//!
//! | Layer | Job |
//! |---|---|
//! | [`Raw`] | Finds values in JSON text without building a tree |
//! | [`View`] | The same, with every secret replaced before it can be seen |
//! | [`Excerpt`] | Writes a view at a chosen size, marking what it leaves out |
//! | [`Page`] | As many values as a [`Budget`] allows, and where the rest is |
//! | [`Reply`] | The envelope, which holds the budget on any input |
//!
//! ```
//! use json_view::{Excerpt, Limits, Raw, Redactor};
//!
//! let raw = Raw::parse(r#"{"user":"ada","password":"hunter2","total":1.50}"#)?;
//! let redactor = Redactor::default();
//! let shown = Excerpt::from(redactor.view(raw)).show(Limits::whole(1000));
//! assert_eq!(shown.json(), r#"{"user":"ada","password":"[redacted]","total":1.50}"#);
//! # Ok::<(), serde_json::Error>(())
//! ```

mod budget;
mod cursor;
mod decode;
mod diff;
mod excerpt;
mod masked;
mod names;
mod page;
mod pointer;
mod raw;
mod redact;
mod reply;
mod shown;
mod strings;
mod tokens;
mod value_page;
mod view;

pub use budget::Budget;
pub use cursor::Cursor;
pub use decode::{NotText, decode};
pub use diff::{Change, diff};
pub use excerpt::{Excerpt, PathError};
pub use names::{closest, did_you_mean};
pub use page::{Page, Position};
pub use pointer::{child_pointer, pointer_tokens};
pub use raw::{Kind, Raw};
pub use redact::{Hints, Literals, REDACTED, Redactor, URL_COMPONENT, looks_like_token, names_secret};
pub use regex::Regex;
pub use reply::{Call, Reply};
pub use shown::{Limits, Shown, clip, part_of};
pub use tokens::count_tokens;
pub use value_page::{ValuePage, value_reply};
pub use view::View;

/// Does what the first reply would have to wait a few milliseconds for: it compiles the rules for secrets, and brings
/// in the tokenizer's table. Call it on a spare thread while waiting for something else.
pub fn warm_up() {
    count_tokens(
        &Redactor::default().text("GET https://example.com/a-b?c=d gave (among other things) a token: 'none'"),
    );
}

/// A [`Regex`] for a pattern written in the source, compiled on first use.
#[macro_export]
macro_rules! pattern {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<$crate::Regex> = std::sync::LazyLock::new(|| {
            #[allow(clippy::expect_used, reason = "the pattern is a constant, not input")]
            $crate::Regex::new($pattern).expect("a valid pattern")
        });
        &*PATTERN
    }};
}
