//! What a node reads of items, and what for: in its expressions, its code and the parameters that name a field.

use std::ops::Range;

use json_view::{View, clip, pattern, pointer_tokens};
use n8n_model::NodeRuns;
use n8n_model::expression::{
    Analysis, Block, Comparison, Expression, FieldRead, Language, Pick, analyse, blocks, holds_workflow,
};

use crate::diagnosis::error::program_of;

const MOST_USES: usize = 200;
/// Of a longer expression, only the part with the read is quoted.
const LONGEST_QUOTE: usize = 120;

/// How a value that is read goes into a parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// It is the whole of it.
    Whole,
    /// It is the same, but for white space around it, which makes it text.
    Padded,
    /// It is written out as one value of a JSON text, a URL or a query.
    Slot,
    /// It is written into a text.
    InText,
    /// An expression works with it.
    Computed,
    /// A program does.
    Code,
    /// The parameter is the field's name.
    Named,
}

/// One read of a field.
#[derive(Debug, Clone)]
pub(crate) struct Use {
    pub(crate) read: FieldRead,
    /// The input whose item it is read for.
    pub(crate) side: usize,
    pub(crate) form: Form,
    /// The name of what is made of it, such as a field of Set or of a request's body.
    pub(crate) label: String,
    /// The JSON Pointer to the parameter.
    pub(crate) pointer: String,
    /// The expression, or the line of code.
    pub(crate) quote: Option<String>,
    /// Where it stands in the parameter.
    pub(crate) place: Range<usize>,
}

impl Use {
    /// A read of `path` that no code spells out.
    pub(crate) fn named(path: Vec<String>, side: usize) -> Self {
        let read = FieldRead { node: None, pick: Pick::Own, path, is_guarded: false };
        Self { read, side, form: Form::Named, label: String::new(), pointer: String::new(), quote: None, place: 0..0 }
    }

    /// Whether it is read from another item for each item that the node works on.
    pub(crate) fn is_per_item(&self) -> bool {
        matches!(self.read.pick, Pick::Own | Pick::SamePlace)
            || (self.read.pick == Pick::Any && self.read.node.is_none())
    }

    /// What is wrong with one of the form [`Form::Padded`], to be read after the node's name.
    pub(crate) fn padding_in_words(&self) -> String {
        format!("has a space outside {{{{ }}}}, which makes {} a text with that space in it", self.read.path.join("."))
    }

    pub(crate) fn is_in_address(&self) -> bool {
        pattern!(r"(?i)^/(?:url|queryParameters|jsonQuery|\w*id(?:/|$))").is_match(&self.pointer)
    }

    pub(crate) fn is_in_header(&self) -> bool {
        pattern!("^/(?:headerParameters|jsonHeaders)").is_match(&self.pointer)
    }
}

/// Text that looks like an expression, and that n8n takes as it is.
pub(crate) struct Unevaluated {
    pub(crate) label: String,
    pub(crate) text: String,
}

impl Unevaluated {
    /// What is wrong, to be read after the node's name.
    pub(crate) fn detail(&self) -> String {
        format!("takes the {{{{ }}}} in {} as plain text, as the parameter does not start with =", self.label)
    }
}

/// All that one node reads.
#[derive(Default)]
pub(crate) struct Uses {
    pub(crate) all: Vec<Use>,
    pub(crate) comparisons: Vec<Comparison>,
    pub(crate) unevaluated: Vec<Unevaluated>,
    /// Whether what it makes also depends on something that is no field, such as the time or an item's index.
    pub(crate) has_other_inputs: bool,
    program: Option<Analysis>,
}

impl Uses {
    pub(crate) fn of(node: NodeRuns) -> Self {
        let (mut uses, parameters) = (Self::default(), node.parameters());
        if let Some(program) = program_of(node) {
            let analysis = program.analysis();
            uses.add_program(&program.code, &analysis);
            uses.program = Some(analysis);
        }
        if parameters.may_match(pattern!(r"\{\{")) {
            parameters.visit_leaves(&mut |pointer, value| {
                uses.add_parameter(parameters, pointer, value);
                uses.all.len() < MOST_USES
            });
        }
        for field in node.settings().named_fields() {
            let path = field.name.split(['.', '[', ']']).filter(|key| !key.is_empty()).map(String::from).collect();
            uses.all.push(Use::named(path, field.input));
        }
        uses
    }

    /// The reads of fields, without those of a whole item.
    pub(crate) fn fields(&self) -> impl Iterator<Item = &Use> + Clone {
        self.all.iter().filter(|used| !used.read.path.is_empty())
    }

    /// The reads that go into the field `key` which its program makes. `None` if that makes no such field.
    pub(crate) fn behind(&self, key: &str) -> Option<Vec<&Use>> {
        let places = self.program.as_ref()?.places_behind(key);
        let within = |place: &Range<usize>| {
            let place = place.clone();
            self.fields().filter(move |used| place.start <= used.place.start && used.place.end <= place.end)
        };
        (!places.is_empty()).then(|| places.iter().flat_map(within).collect())
    }

    fn add_program(&mut self, code: &str, analysis: &Analysis) {
        for (place, read) in analysis.placed_reads().filter(|(_, read)| !read.path.is_empty()).take(MOST_USES) {
            let start = code.get(..place.start).and_then(|before| before.rfind('\n')).map_or(0, |at| at + 1);
            let line = code.get(start..).and_then(|rest| rest.lines().next()).unwrap_or_default().trim();
            let quote = if line.len() > LONGEST_QUOTE { code.get(place.clone()).unwrap_or(line) } else { line };
            self.all.push(Use {
                read: read.clone(),
                side: 0,
                form: Form::Code,
                label: analysis.key_made_at(&place).unwrap_or_default().to_owned(),
                pointer: String::new(),
                quote: Some(clip(quote, LONGEST_QUOTE).into()),
                place,
            });
        }
        self.comparisons.extend(analysis.comparisons.iter().cloned());
        self.has_other_inputs = true;
    }

    fn add_parameter(&mut self, parameters: View, pointer: &str, value: View) {
        let key = pointer_tokens(pointer).last().unwrap_or_default();
        let Some(text) = value.text().filter(|text| text.contains("{{") && !holds_workflow(&key)) else { return };
        // A list of names and values names each value.
        let name = pointer.rsplit_once('/').filter(|_| key.to_lowercase().ends_with("value"));
        let name = name.and_then(|(parent, _)| parameters.at(parent).get("name").text());
        let label = name.unwrap_or(key.clone());
        match Language::of_parameter(&key, &text) {
            Some(Language::Template) => {
                let expression = Expression { pointer: pointer.to_owned(), text: text.into() };
                self.add_template(&expression, &label, expression.asks_presence(parameters));
            }
            None if pattern!(r"\{\{[^{}]*\$(?:json|input|node|now|today|\()").is_match(&text) => {
                self.unevaluated.push(Unevaluated { label: label.into(), text: clip(&text, LONGEST_QUOTE).into() });
            }
            _ => {}
        }
    }

    fn add_template(&mut self, Expression { pointer, text }: &Expression, label: &str, asks_presence: bool) {
        let analysis = analyse(text, Language::Template);
        let blocks: Vec<Block> = blocks(text).collect();
        for (place, read) in analysis.placed_reads().take(MOST_USES) {
            let Some(block) = blocks.get(blocks.partition_point(|block| block.whole.end <= place.start)) else {
                continue;
            };
            let part = |range: Range<usize>| text.get(range).unwrap_or_default();
            let (before, after) = (part(0..block.whole.start), part(block.whole.end..text.len()));
            let before = before.strip_prefix('=').unwrap_or(before);
            let is_bare = part(block.code.clone()).trim() == part(place.clone()) && !part(place.clone()).ends_with(')');
            let quote = if text.len() > LONGEST_QUOTE { part(block.whole.clone()) } else { text };
            self.all.push(Use {
                read: FieldRead { is_guarded: read.is_guarded || asks_presence, ..read.clone() },
                side: 0,
                form: if is_bare { form_between(before, after) } else { Form::Computed },
                label: analysis.key_made_at(&place).or_else(|| name_before(before)).unwrap_or(label).to_owned(),
                pointer: pointer.clone(),
                quote: Some(clip(quote, LONGEST_QUOTE).into()),
                place,
            });
        }
        let varies = pattern!(
            r"\$(?:now|itemIndex|runIndex|position|fromAI|prevNode)|Date(?:Time)?\.now|new Date\(\)|[Rr]andom"
        );
        self.has_other_inputs |= varies.is_match(text) || analysis.computes_node_names() || analysis.is_approximate;
        self.comparisons.extend(analysis.comparisons);
    }
}

/// The form of a bare read with `before` and `after` around its block.
fn form_between(before: &str, after: &str) -> Form {
    let opens_value = pattern!(r#"(?:":\s*"?|[?&][\w.\[\]-]+=|[(,=]\s*')$"#).is_match(last_part(before));
    let closes_value = pattern!(r#"^(?:"?\s*[,}]|&|'|$)"#).is_match(after);
    if before.is_empty() && after.is_empty() {
        Form::Whole
    } else if before.trim().is_empty() && after.trim().is_empty() {
        Form::Padded
    } else if opens_value && closes_value {
        Form::Slot
    } else {
        Form::InText
    }
}

/// The key of a JSON text, or the parameter of a URL, whose value is being written at the end of `before`.
fn name_before(before: &str) -> Option<&str> {
    let found = pattern!(r#"(?:"([^"\n]+)"\s*:\s*"?[^"]*|[?&]([\w.-]+)=)$"#).captures(last_part(before))?;
    Some(found.get(1).or(found.get(2))?.as_str())
}

fn last_part(text: &str) -> &str {
    text.get(text.floor_char_boundary(text.len().saturating_sub(300))..).unwrap_or_default()
}
