//! The surrogates that take the place of secrets in a copy and its tape.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, PoisonError};

use json_view::{Literals, Raw, Redactor, pattern};

/// The secrets of one rehearsal. Equal secrets get equal surrogates, which say nothing else about them.
pub struct Secrets {
    redactor: Redactor,
    /// `None` where the data has to be real.
    key: Option<RandomState>,
    surrogates: Mutex<HashSet<String>>,
}

impl Secrets {
    /// Replaces whatever `redactor` hides.
    pub fn replaced(redactor: Redactor) -> Self {
        Self { redactor, key: Some(RandomState::new()), surrogates: Mutex::default() }
    }

    /// Replaces nothing, for a copy in which some nodes act for real. Reports still hide what `redactor` does.
    pub fn kept(redactor: Redactor) -> Self {
        Self { key: None, ..Self::replaced(redactor) }
    }

    /// What hides both the secrets and their surrogates so far.
    pub fn redactor(&self) -> Redactor {
        let mut literals = Literals::default();
        self.surrogates.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(|made| literals.add(made));
        self.redactor.joined(&Redactor::new(literals))
    }

    /// Whether the operator has switched redaction off.
    pub(crate) fn is_shown(&self) -> bool {
        self.redactor.is_off()
    }

    /// The JSON of `raw`, fit to go into a copy.
    pub(crate) fn masked(&self, raw: Raw) -> String {
        match &self.key {
            Some(key) => self.redactor.view(raw).masked(&|secret| self.surrogate(key, secret)),
            None => raw.json().to_owned(),
        }
    }

    /// The names of the fields in `json` whose whole value is a surrogate.
    pub(crate) fn fields_in(&self, json: &str) -> BTreeSet<String> {
        let surrogates = self.surrogates.lock().unwrap_or_else(PoisonError::into_inner);
        if surrogates.is_empty() {
            return BTreeSet::new();
        }
        let fields =
            pattern!(r#""([\w$-]{1,80})":"?(?:[A-Za-z]+ )?(masked[0-9a-f]{16}|[0-9]{12})[",}]"#).captures_iter(json);
        let secret = fields.map(|found| found.extract().1).filter(|[_, value]| surrogates.contains(*value));
        secret.map(|[name, _]| name.to_owned()).collect()
    }

    /// Whether `json` holds a surrogate for a text.
    pub(crate) fn is_in(json: &str) -> bool {
        pattern!("masked[0-9a-f]{16}").is_match(json)
    }

    fn surrogate(&self, key: &RandomState, secret: &str) -> String {
        // A workflow puts the scheme before a token, and takes it off again.
        let scheme = pattern!("^=?(?:(?i-u:bearer|basic|token) )?").find(secret).map_or("", |scheme| scheme.as_str());
        let secret = secret.get(scheme.len()..).unwrap_or_default();
        let hash = key.hash_one(secret);
        let surrogate = if secret.parse::<f64>().is_ok_and(f64::is_finite) {
            (100_000_000_000 + hash % 900_000_000_000).to_string()
        } else {
            format!("masked{hash:016x}")
        };
        self.surrogates.lock().unwrap_or_else(PoisonError::into_inner).insert(surrogate.clone());
        scheme.to_owned() + &surrogate
    }
}
