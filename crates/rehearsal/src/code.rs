//! Makes expressions and programs fit for a copy: the clock stands at the time of the recorded run, chance is fixed, and
//! no setting of n8n can be read.

use std::ops::Range;

use n8n_model::expression::{Ambient, AmbientKind, Analysis, Language, analyse, blocks};
use serde_json::Value;

use crate::quoted;

/// It has digits enough for the ids that people cut from it.
const RANDOM: &str = "0.4142135623730951";
/// Makes the helpers throw that could send something, should a program get at them in a way that its text does not show.
const GUARD: &str = "[() => helpers, () => this.helpers].forEach((get) => { try { const all = get(); for (const key in all) { \
    if (!/binary|normalize|returnJson|construct/i.test(key)) all[key] = () => { throw new Error('Not in a rehearsal'); }; } } \
    catch (error) {} }); ";
/// A program may wait for the time to pass or for another number to come, so after this many reads they move again.
const FIXED_READS: usize = 100_000;

/// What code gets in place of its surroundings.
#[derive(Clone)]
pub(crate) struct Surroundings<'s> {
    /// JavaScript for the object with `now` and `executionId`. `None` leaves the time and chance as they are.
    pub(crate) clock: Option<String>,
    /// The node's place in the list `now`.
    pub(crate) node_index: usize,
    pub(crate) hides_entries: bool,
    pub(crate) workflow_id: &'s str,
    pub(crate) workflow_name: &'s str,
}

/// What was found while a node's parameters were rewritten.
#[derive(Default, Clone)]
pub(crate) struct Findings {
    /// The first thing that is not known to be pure. An expression that has such a thing is left as text.
    pub(crate) impurity: Option<String>,
    /// Whether some value depends on the time, chance or a setting.
    pub(crate) is_volatile: bool,
    /// The nodes that it names.
    pub(crate) reads: Vec<String>,
    /// Whether it works out the names of others.
    pub(crate) reads_any_node: bool,
    /// The nodes whose parameters it reads.
    pub(crate) reads_parameters_of: Vec<String>,
}

impl Findings {
    fn note(&mut self, analysis: &Analysis) {
        self.is_volatile |= !analysis.ambients.is_empty();
        self.reads.extend(analysis.node_references().map(|name| name.text.clone()));
        self.reads_any_node |= analysis.computes_node_names();
        self.reads_parameters_of.extend(analysis.nodes_read_for_parameters().map(|name| name.text.clone()));
    }
}

impl Surroundings<'_> {
    /// `value`, the parameter `key`, with each of its expressions rewritten. In a request, the templates that the node
    /// would evaluate itself become expressions.
    pub(crate) fn parameter(&self, key: &str, value: &Value, is_request: bool, found: &mut Findings) -> Value {
        match value {
            Value::Object(object) => {
                object.iter().map(|(key, child)| (key.clone(), self.parameter(key, child, is_request, found))).collect()
            }
            Value::Array(array) => array.iter().map(|child| self.parameter(key, child, is_request, found)).collect(),
            Value::String(text) if Language::of_parameter(key, text) == Some(Language::Template) => {
                let sign = if is_request && !text.starts_with('=') { "=" } else { "" };
                match self.template(text, found) {
                    Ok(template) => format!("{sign}{template}").into(),
                    Err(impurity) => {
                        found.impurity.get_or_insert(impurity);
                        text.trim_start_matches('=').into()
                    }
                }
            }
            other => other.clone(),
        }
    }

    /// The template, or what in it is not known to be pure.
    pub(crate) fn template(&self, text: &str, found: &mut Findings) -> Result<String, String> {
        let mut replacements = Vec::new();
        for block in blocks(text) {
            let analysis = analyse(text.get(block.whole.clone()).unwrap_or_default(), Language::Template);
            found.note(&analysis);
            if analysis.syntax_error.is_some() {
                // n8n refuses this just as it would the original, and nothing unread can run.
                replacements.push((block.code, " ) ".to_owned()));
                continue;
            }
            let undeclared = analysis.undeclared_variables().next().map(String::from);
            if let Some(impurity) = analysis.impurity().or(undeclared) {
                return Err(impurity);
            }
            for Ambient { place, kind } in &analysis.ambients {
                let place = block.whole.start + place.start..block.whole.start + place.end;
                let new = self.replacement(kind, text.get(place.clone()).unwrap_or_default(), Language::Template);
                replacements.extend(new.map(|new| (place, new)));
            }
        }
        Ok(replaced(text, replacements))
    }

    /// The program behind its guard, with its lines where they were, or what in it is not known to be pure.
    pub(crate) fn program(&self, code: &str, analysis: &Analysis, found: &mut Findings) -> Result<String, String> {
        found.note(analysis);
        if let Some(impurity) = analysis.impurity() {
            return Err(impurity);
        }
        let mut prelude = GUARD.to_owned();
        prelude.extend(analysis.undeclared_variables().map(|name| format!("var {name}; ")));
        if analysis.globals.contains("setTimeout") {
            prelude += "const setTimeout = (run, _, ...rest) => { Promise.resolve().then(() => run(...rest)); }; ";
        }
        if let Some(now) = self.now().filter(|_| !analysis.ambients.is_empty()) {
            prelude += &format!(
                "let rehearsalReads = -{FIXED_READS}; const rehearsalStart = {now}, \
                rehearsalNow = () => rehearsalStart + Math.max(0, ++rehearsalReads), \
                rehearsalRandom = () => (++rehearsalReads > 0 ? Math.random() : {RANDOM}); "
            );
        }
        let replacement = |Ambient { place, kind }: &Ambient| {
            Some((place.clone(), self.replacement(kind, code.get(place.clone())?, Language::JavaScript)?))
        };
        Ok(prelude + &replaced(code, analysis.ambients.iter().filter_map(replacement).collect()))
    }

    fn now(&self) -> Option<String> {
        Some(format!("{}.now[{}]", self.clock.as_ref()?, self.node_index))
    }

    /// Each starts with a name, since a bracket would go on with a line before it that has no semicolon.
    fn replacement(&self, kind: &AmbientKind, written: &str, language: Language) -> Option<String> {
        let is_program = language == Language::JavaScript;
        let now = || self.now().map(|now| if is_program { "rehearsalNow()".into() } else { now });
        let line_breaks = "\n".repeat(written.matches('\n').count());
        Some(match kind {
            // It still fails where n8n denies access, and is still undefined where there is no such entry.
            AmbientKind::Entry(name) if self.hides_entries => {
                format!("Array.of(typeof {written} === 'undefined' ? undefined : {})[0]", quoted(&format!("[{name}]")))
            }
            AmbientKind::Now => format!("DateTime.fromMillis({}{line_breaks})", now()?),
            AmbientKind::NowInUtc => format!("DateTime.fromMillis({}{line_breaks}).toUTC()", now()?),
            AmbientKind::Today => format!("DateTime.fromMillis({}).startOf('day')", now()?),
            AmbientKind::NowInMillis => format!("Number({}{line_breaks})", now()?),
            AmbientKind::NowAsDate => format!("new Date({}{line_breaks})", now()?),
            AmbientKind::Random if is_program => {
                self.clock.as_ref().map(|_| format!("rehearsalRandom({line_breaks})"))?
            }
            AmbientKind::Random => self.clock.as_ref().map(|_| format!("Number({RANDOM})"))?,
            AmbientKind::ExecutionId => format!("{}.executionId", self.clock.as_ref()?),
            AmbientKind::WorkflowId => format!("String({})", quoted(self.workflow_id)),
            AmbientKind::WorkflowName => format!("String({})", quoted(self.workflow_name)),
            AmbientKind::Entry(_) | AmbientKind::Varying | AmbientKind::Opaque(_) => return None,
        })
    }
}

/// `text` with each of those places, which do not overlap, replaced.
fn replaced(text: &str, mut replacements: Vec<(Range<usize>, String)>) -> String {
    replacements.sort_by_key(|(place, _)| place.start);
    let (mut result, mut from) = (String::new(), 0);
    for (place, new) in replacements {
        result.extend([text.get(from..place.start).unwrap_or_default(), &new]);
        from = place.end;
    }
    result + text.get(from..).unwrap_or_default()
}
