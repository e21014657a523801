//! The code that a node runs.

use json_view::pattern;

use super::{Effect, NodeConfig};
use crate::expression::{Language, analyse};

/// The parameter that holds the code which a node runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Program {
    /// Its key.
    pub key: &'static str,
    /// What the code is written in.
    pub language: Language,
}

impl NodeConfig<'_> {
    /// Where its code is. A Code node stores code in both languages, and runs one.
    pub fn program(self) -> Option<Program> {
        if self.text("language").starts_with("python") {
            return Some(Program { key: "pythonCode", language: Language::Python });
        }
        let key =
            ["jsCode", "functionCode", "code"].into_iter().find(|key| self.parameters.get(key).text().is_some())?;
        Some(Program { key, language: Language::JavaScript })
    }

    /// A string can become code, so a word counts wherever it stands, but for a comment.
    pub(super) fn effect_of_program(self) -> Effect {
        let Some(Program { key, language }) = self.program() else { return Effect::None };
        let reaches_out = pattern!(
            r"(?-u:\b)(?:helpers|require|fetch|eval|Function|globalThis|process|__import__|import)(?-u:\b)|StaticData|this\s*\["
        );
        // Python needs an import even for dates and JSON.
        let harmless_imports =
            pattern!(r"(?m)^\s*(?:import (?:json|re|math|datetime)\s*$|from (?:datetime|collections|decimal) import )");
        let code = self.text(key);
        let code = harmless_imports.replace_all(&code, "");
        if !reaches_out.is_match(&code) {
            return Effect::None;
        }
        let analysis = analyse(&code, language);
        let is_in_comment = |at: usize| {
            let later = analysis.comments.partition_point(|comment| comment.end <= at);
            !analysis.is_approximate && analysis.comments.get(later).is_some_and(|comment| comment.contains(&at))
        };
        if reaches_out.find_iter(&code).all(|word| is_in_comment(word.start())) { Effect::None } else { Effect::Acts }
    }
}
