//! Who may use the bridge. The token in a printed address works once, and is exchanged for a key that its tab keeps.

use subtle::ConstantTimeEq;

pub(crate) struct Tokens {
    pub(crate) unspent: String,
    keys: Vec<String>,
}

fn fresh() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

impl Tokens {
    pub(crate) fn new() -> Self {
        Self { unspent: fresh(), keys: Vec::new() }
    }

    /// The key of a tab that shows `given`, if that is the unspent token or a key.
    pub(crate) fn admit(&mut self, given: &str) -> Option<String> {
        let is_given = |known: &String| bool::from(known.as_bytes().ct_eq(given.as_bytes()));
        if is_given(&self.unspent) {
            self.unspent = fresh();
            self.keys.push(fresh());
            return self.keys.last().cloned();
        }
        self.keys.iter().find(|key| is_given(key)).cloned()
    }
}
