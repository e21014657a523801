//! A chain of accesses and calls, such as `$('Orders').first().json.customer['e-mail']`, and what n8n means by it.

use std::ops::Range;

use super::FieldRead;

/// The name of a node or a field, as some code writes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Name {
    /// The name, without escapes.
    pub text: String,
    /// Where it is written: inside its quotes, or from the dot on in `$node.Orders`.
    pub place: Range<usize>,
    /// The quote around it, if any.
    pub quote: Option<char>,
}

#[derive(Debug, Clone)]
pub(super) struct Chain {
    /// The variable that it starts at.
    pub(super) root: String,
    /// What follows `$` in the name of that variable, or `_` in Python, if it is one of n8n's own.
    pub(super) builtin: Option<String>,
    pub(super) steps: Vec<Step>,
    pub(super) place: Range<usize>,
    pub(super) read: Option<FieldRead>,
}

#[derive(Debug, Clone)]
pub(super) enum Step {
    /// `.name`, `['name']` or `[0]`.
    Key(Name),
    /// A call, with its first argument if that is a plain string.
    Call(Option<Name>),
    /// `[$itemIndex]`.
    OwnIndex,
    /// `[expression]`.
    Computed,
}

impl Step {
    pub(super) fn key(&self) -> Option<&str> {
        if let Self::Key(name) = self { Some(&name.text) } else { None }
    }
}

impl Chain {
    /// `$item(0).$node['Orders']` means what `$node['Orders']` does, for another item.
    pub(super) fn start_at_last_builtin(&mut self) {
        let is_builtin = |step: &Step| matches!(step.key(), Some("$node" | "$items" | "$json"));
        if let Some(at) = self.steps.iter().position(is_builtin).filter(|_| self.builtin.is_some()) {
            self.builtin = self.steps.drain(..=at).next_back().and_then(|step| Some(step.key()?.get(1..)?.to_owned()));
        }
    }

    /// Whether it reads a node without naming it on the spot.
    pub(super) fn computes_node(&self) -> bool {
        match (self.builtin.as_deref(), self.steps.first()) {
            (Some("" | "items"), Some(Step::Call(None))) | (Some("evaluateExpression"), _) => true,
            (Some("node"), first) => !matches!(first, Some(Step::Key(_))),
            _ => false,
        }
    }

    /// The node that it starts by naming.
    pub(super) fn node(&self) -> Option<&Name> {
        match (self.builtin.as_deref()?, self.steps.first()?) {
            ("" | "items", Step::Call(name)) => name.as_ref(),
            // A key that is called is a method.
            ("node", Step::Key(name)) if !matches!(self.steps.get(1), Some(Step::Call(_))) => Some(name),
            _ => None,
        }
    }

    pub(super) fn access_path(&self) -> Vec<String> {
        std::iter::once(self.root.clone()).chain(leading_keys(&self.steps)).collect()
    }

    pub(super) fn has_keys_in_a_row(&self, first: &str, second: &str) -> bool {
        let names = std::iter::once(Some(self.root.as_str())).chain(self.steps.iter().map(Step::key));
        names.zip(&self.steps).any(|(name, next)| name == Some(first) && next.key() == Some(second))
    }

    pub(super) fn has_key(&self, key: &str) -> bool {
        self.steps.iter().any(|step| step.key() == Some(key))
    }
}

/// The keys at the start of `steps`. One that is called is a method, and no field.
fn leading_keys(steps: &[Step]) -> Vec<String> {
    let mut keys: Vec<String> = steps.iter().map_while(Step::key).map(String::from).collect();
    if matches!(steps.get(keys.len()), Some(Step::Call(_))) {
        keys.pop();
    }
    keys
}
