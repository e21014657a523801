//! Runs oxc's parser and scopes on JavaScript, on a stack that is large enough.

use std::ops::Range;

use oxc_allocator::Allocator;
use oxc_ast_visit::Visit;
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::SemanticBuilder;
use oxc_span::{SourceType, Span};

use super::ambient::AmbientFinder;
use super::collector::Collector;
use super::{Analysis, Language, SyntaxError};

/// The parser recurses, and each level takes at least one sign or space. This is twice the stack that the costliest
/// level, a bracket, takes without optimisation.
const STACK_PER_SIGN: usize = 16 << 10;
/// What any thread can spare.
const SPARE_STACK: usize = 512 << 10;
/// Only the stack that is used takes memory. Code with more signs than this allows, about 200 KB of it, is scanned.
const LARGEST_STACK: usize = 1 << 30;
/// Nobody writes more brackets inside each other, and they would use all of that stack.
const DEEPEST: usize = 1000;

/// Adds what the code at `place` in `text` reads. Says whether it could be parsed.
pub(super) fn parse(text: &str, place: Range<usize>, language: Language, analysis: &mut Analysis) -> bool {
    let code = text.get(place.clone()).unwrap_or_default();
    let signs = code.bytes().filter(|byte| !byte.is_ascii_alphanumeric()).count();
    let stack = signs.saturating_mul(STACK_PER_SIGN);
    if stack <= SPARE_STACK {
        return parse_here(text, place, language, analysis);
    }
    if stack > LARGEST_STACK || depth_of_brackets(code) > DEEPEST {
        return false;
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack + SPARE_STACK);
        let parsing = thread.spawn_scoped(scope, || parse_here(text, place, language, analysis));
        parsing.is_ok_and(|parsing| parsing.join().unwrap_or(false))
    })
}

fn depth_of_brackets(code: &str) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    for byte in code.bytes() {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

fn parse_here(text: &str, place: Range<usize>, language: Language, analysis: &mut Analysis) -> bool {
    let code = text.get(place.clone()).unwrap_or_default();
    // Each is wrapped as n8n wraps it.
    let (before, after) = match language {
        Language::Template if code.trim_start().starts_with('{') => ("(", "\n)"),
        Language::Template => ("", ""),
        Language::JavaScript | Language::Python => ("(async function () {", "\n})"),
    };
    let mut source = format!("{before}{code}{after}");
    if language == Language::Template {
        source = source.replace("\\}}", " }}");
    }
    let places = Places { wrapper: before.len(), code: place };
    let allocator = Allocator::default();
    let options = ParseOptions { preserve_parens: false, ..ParseOptions::default() };
    let parsed = Parser::new(&allocator, &source, SourceType::script()).with_options(options).parse();
    let scoped = SemanticBuilder::new().with_check_syntax_error(true).build(&parsed.program);
    if let Some(error) = parsed.diagnostics.iter().chain(scoped.diagnostics.iter()).next() {
        let label = error.labels.iter().map(|label| label.offset()).max().unwrap_or(0);
        let lines_before = text.get(..places.offset(label)).unwrap_or_default().matches('\n').count();
        analysis.syntax_error.get_or_insert(SyntaxError { message: error.message.to_string(), line: lines_before + 1 });
        return false;
    }
    analysis.comments.extend(parsed.program.comments.iter().map(|comment| places.range(comment.span)));
    let scoping = scoped.semantic.scoping();
    AmbientFinder { places: &places, scoping, analysis }.visit_program(&parsed.program);
    Collector::new(text, places, scoping, analysis).visit_program(&parsed.program);
    true
}

/// Turns places in the wrapped code into places in the text.
pub(super) struct Places {
    wrapper: usize,
    code: Range<usize>,
}

impl Places {
    fn offset(&self, in_source: u32) -> usize {
        (self.code.start + (in_source as usize).saturating_sub(self.wrapper)).min(self.code.end)
    }

    pub(super) fn range(&self, span: Span) -> Range<usize> {
        self.offset(span.start)..self.offset(span.end)
    }
}
