//! Further kinds of fault, written without sight of the diagnosis. They are only for scoring.

use super::Kind;

pub(super) const KINDS: &[Kind] = &[];
