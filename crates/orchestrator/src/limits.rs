//! What a context or a report may hold, so that it comes back from the database as it was sent.

use serde_json::Value;

use crate::{Error, Object};

/// The most that a context, or a report, may hold.
const MOST_BYTES: usize = 1 << 20;
/// Well below the depth at which stored JSON could not be read again.
const MOST_DEPTH: usize = 100;
/// A float that needs this many digits has probably been rounded to them.
const FULL_PRECISION: usize = 15;

pub(crate) fn within_limits(what: &str, value: &Value) -> Result<(), Error> {
    fn depth(value: &Value) -> usize {
        children(value).map(depth).max().map_or(0, |deepest| deepest + 1)
    }
    if value.to_string().len() > MOST_BYTES || depth(value) > MOST_DEPTH {
        Err(format!("{what} may hold at most {} MB, nested {MOST_DEPTH} deep; nothing was changed", MOST_BYTES >> 20)
            .into())
    } else {
        Ok(())
    }
}

/// Refuses a whole number past 64 bits. Reading the request has already made a float of it.
pub(crate) fn with_all_digits(value: &Value) -> Result<(), Error> {
    let digits = |number: &f64| {
        format!("{number:e}").bytes().take_while(|byte| *byte != b'e').filter(u8::is_ascii_digit).count()
    };
    match value
        .as_f64()
        .filter(|number| value.is_f64() && number.abs() >= i64::MAX as f64 && digits(number) >= FULL_PRECISION)
    {
        Some(number) => {
            Err(format!("the number near {number:e} has more digits than can be kept; send it as a string").into())
        }
        None => children(value).try_for_each(with_all_digits),
    }
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Object::values))
}
