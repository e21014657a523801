//! The `{{ }}` expressions and the programs in a node's parameters.
//!
//! [`analyse`] is the one reader of both. JavaScript goes through a real parser, so a string or a comment is never taken
//! for code. Python, and JavaScript that does not parse, go through a scanner that knows only strings and comments.
//! Both give chains of accesses, and all that is known about reads and references follows from those.

mod ambient;
mod blocks;
mod chain;
mod collector;
mod held;
mod made;
mod parameters;
mod parser;
mod purity;
mod scanner;

use std::collections::BTreeSet;
use std::ops::Range;

pub use self::ambient::{Ambient, AmbientKind};
pub use self::blocks::{Block, blocks, with_blocks_replaced};
pub use self::chain::Name;
use self::chain::{Chain, Step};
pub use self::held::{EACH, FILES, FieldRead, Pick};
use self::made::Made;
pub use self::parameters::{Expression, expressions, holds_workflow};

/// What a text is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// Text with JavaScript between `{{` and `}}`.
    Template,
    /// The body of an async function.
    JavaScript,
    /// Python.
    Python,
}

/// Why some JavaScript cannot run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SyntaxError {
    /// What the parser says.
    pub message: String,
    /// The line of the text, from 1.
    pub line: usize,
}

/// A test of whether a field equals a fixed value.
#[derive(Debug, Clone)]
pub struct Comparison {
    /// The field.
    pub read: FieldRead,
    /// The value, as JSON.
    pub literal: String,
    /// Whether their types have to be the same, as with `===`.
    pub is_strict: bool,
}

/// What some code reads and uses.
#[derive(Debug, Clone, Default)]
pub struct Analysis {
    /// The first one. Python is not checked.
    pub syntax_error: Option<SyntaxError>,
    /// Whether some of it was only scanned, so that a variable may have been taken for a global.
    pub is_approximate: bool,
    /// The names that it uses and does not declare, with `this` and `import` where it has those.
    pub globals: BTreeSet<String>,
    /// Where its comments stand.
    pub comments: Vec<Range<usize>>,
    /// The fields that it compares with a fixed value.
    pub comparisons: Vec<Comparison>,
    /// Where it reads the time, chance or a setting. Only what was parsed is here.
    pub ambients: Vec<Ambient>,
    assigned_globals: BTreeSet<String>,
    has_try: bool,
    made: Made,
    chains: Vec<Chain>,
}

/// Reads `text`. Any text will do, however large or deeply nested.
pub fn analyse(text: &str, language: Language) -> Analysis {
    let mut analysis = Analysis::default();
    match language {
        Language::Python => scanner::scan(text, 0..text.len(), language, &mut analysis),
        Language::JavaScript => {
            if !parser::parse(text, 0..text.len(), language, &mut analysis) {
                scanner::scan(text, 0..text.len(), language, &mut analysis);
            }
        }
        Language::Template => {
            let mut blocks = blocks(text).peekable();
            while let Some(block) = blocks.next() {
                if !parser::parse(text, block.code.clone(), language, &mut analysis) {
                    // A `}}` in the code has often ended it early, and its author's code goes on after that.
                    let end = blocks.peek().map_or(text.len(), |next| next.whole.start);
                    scanner::scan(text, block.code.start..end, language, &mut analysis);
                }
            }
        }
    }
    analysis.chains.iter_mut().for_each(Chain::start_at_last_builtin);
    analysis.chains.sort_by_key(|chain| chain.place.start);
    analysis
}

impl Analysis {
    /// The fields of `json` that it reads, in order. A path ends at a list whose elements are gone through.
    pub fn field_reads(&self) -> impl Iterator<Item = FieldRead> {
        self.placed_reads().filter_map(|(_, read)| {
            let path: Vec<String> = read.path.iter().take_while(|key| *key != EACH).cloned().collect();
            (path.first()? != FILES).then(|| FieldRead { path, ..read.clone() })
        })
    }

    /// Each read with its place in the text. JavaScript is followed through its variables, loops and callbacks. A read
    /// of an item's whole `json` has an empty path.
    pub fn placed_reads(&self) -> impl Iterator<Item = (Range<usize>, &FieldRead)> {
        let reads = self.chains.iter().filter_map(|chain| Some((chain.place.clone(), chain.read.as_ref()?)));
        // What it has put into its input itself did not come with that.
        reads.filter(|(place, read)| {
            !read.path.iter().any(|key| self.made.assigned.get(key).is_some_and(|from| *from <= place.start))
        })
    }

    /// The places of the code that goes into the field `key` of what it makes. The field's own value is the first.
    pub fn places_behind(&self, key: &str) -> Vec<Range<usize>> {
        self.made.places_behind(key)
    }

    /// The key whose value is made by the code at `place`.
    pub fn key_made_at(&self, place: &Range<usize>) -> Option<&str> {
        let around = self.made.keys.iter().filter(|(_, value)| value.start <= place.start && place.end <= value.end);
        around.min_by_key(|(_, value)| value.len()).map(|(key, _)| key.as_str())
    }

    /// The nodes that it names, in order.
    pub fn node_references(&self) -> impl DoubleEndedIterator<Item = &Name> {
        self.chains.iter().filter_map(Chain::node)
    }

    /// The nodes whose parameters it reads.
    pub fn nodes_read_for_parameters(&self) -> impl Iterator<Item = &Name> {
        let reads_them =
            |chain: &&Chain| matches!(chain.steps.get(1).and_then(Step::key), Some("params" | "parameter"));
        self.chains.iter().filter(reads_them).filter_map(Chain::node)
    }

    /// Whether it also reads nodes whose names it works out as it runs.
    pub fn computes_node_names(&self) -> bool {
        self.chains.iter().any(Chain::computes_node)
    }

    /// Each variable with the keys that are read below it, such as `order`, `customer`, `email`.
    pub fn access_paths(&self) -> impl Iterator<Item = Vec<String>> {
        self.chains.iter().map(Chain::access_path)
    }

    /// Whether it reads `key` on the way down `path`, or reads or calls it at the end of that.
    pub fn applies(&self, key: &str, path: &[String]) -> bool {
        let Some(last) = path.last() else { return false };
        path.iter().any(|own| own == key) || self.chains.iter().any(|chain| chain.has_keys_in_a_row(last, key))
    }

    /// Whether it provides for a node that has not run.
    pub fn expects_missing_nodes(&self) -> bool {
        self.has_try || self.chains.iter().any(|chain| chain.has_key("isExecuted"))
    }

    /// Only what is read on one line of `text`, which this is the analysis of. Lines count from 1.
    #[must_use]
    pub fn on_line(mut self, text: &str, line: usize) -> Self {
        let mut lengths = text.split_inclusive('\n').map(str::len);
        let start: usize = lengths.by_ref().take(line.saturating_sub(1)).sum();
        let end = start + lengths.next().unwrap_or(0);
        self.chains.retain(|chain| chain.place.start < end && chain.place.end > start);
        self
    }
}
