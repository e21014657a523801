//! Finds the chains in JavaScript, with oxc's parser and scopes.

use std::ops::Range;

use oxc_allocator::Allocator;
use oxc_ast::ast::{
    CallExpression, ChainElement, Expression, IdentifierReference, IfStatement, MemberExpression, TryStatement,
    UnaryOperator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::{IsGlobalReference, Scoping, SemanticBuilder};
use oxc_span::{GetSpan, SourceType, Span};

use super::chain::{Chain, Name, Step};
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
    Collector { text, places, scoping: scoped.semantic.scoping(), guards: 0, analysis }.visit_program(&parsed.program);
    true
}

/// Turns places in the wrapped code into places in the text.
struct Places {
    wrapper: usize,
    code: Range<usize>,
}

impl Places {
    fn offset(&self, in_source: u32) -> usize {
        (self.code.start + (in_source as usize).saturating_sub(self.wrapper)).min(self.code.end)
    }

    fn range(&self, span: Span) -> Range<usize> {
        self.offset(span.start)..self.offset(span.end)
    }
}

struct Collector<'c> {
    text: &'c str,
    places: Places,
    scoping: &'c Scoping,
    /// How many of the constructs around this place allow for an absent value.
    guards: usize,
    analysis: &'c mut Analysis,
}

/// The last step of a chain.
#[derive(Clone, Copy)]
enum LastStep<'r, 'a> {
    Member(&'r MemberExpression<'a>),
    Call(&'r CallExpression<'a>),
}

impl<'r, 'a> LastStep<'r, 'a> {
    fn of(expression: &'r Expression<'a>) -> Option<Self> {
        match expression {
            Expression::CallExpression(call) => Some(Self::Call(call)),
            Expression::ChainExpression(optional) => match &optional.expression {
                ChainElement::CallExpression(call) => Some(Self::Call(call)),
                other => other.as_member_expression().map(Self::Member),
            },
            other => other.as_member_expression().map(Self::Member),
        }
    }
}

impl<'a> Visit<'a> for Collector<'_> {
    fn visit_expression(&mut self, expression: &Expression<'a>) {
        let is_guard = usize::from(allows_for_absence(expression));
        self.guards += is_guard;
        match expression {
            Expression::ThisExpression(_) => drop(self.analysis.globals.insert("this".into())),
            Expression::ImportExpression(_) => drop(self.analysis.globals.insert("import".into())),
            _ => {}
        }
        if expression.is_identifier_reference() || LastStep::of(expression).is_some() {
            self.visit_chain(expression);
        } else {
            walk::walk_expression(self, expression);
        }
        self.guards -= is_guard;
    }

    fn visit_identifier_reference(&mut self, name: &IdentifierReference<'a>) {
        if name.is_global_reference(self.scoping) {
            self.analysis.globals.insert(name.name.to_string());
        }
    }

    fn visit_if_statement(&mut self, statement: &IfStatement<'a>) {
        self.guards += 1;
        walk::walk_if_statement(self, statement);
        self.guards -= 1;
    }

    fn visit_try_statement(&mut self, statement: &TryStatement<'a>) {
        self.analysis.has_try = true;
        self.guards += 1;
        walk::walk_try_statement(self, statement);
        self.guards -= 1;
    }
}

impl Collector<'_> {
    /// Goes from the last step of `whole` back to what it starts at.
    fn visit_chain(&mut self, whole: &Expression) {
        let (mut steps, mut start) = (Vec::new(), whole);
        while let Some(last) = LastStep::of(start) {
            match last {
                LastStep::Member(member) => {
                    steps.push(self.visit_key(member));
                    start = member.object();
                }
                LastStep::Call(call) => {
                    let first = call.arguments.first().and_then(|argument| argument.as_expression());
                    steps.push(Step::Call(first.and_then(|first| self.plain_string(first))));
                    call.arguments.iter().for_each(|argument| self.visit_argument(argument));
                    start = &call.callee;
                }
            }
        }
        let Expression::Identifier(root) = start else { return self.visit_expression(start) };
        self.visit_identifier_reference(root);
        steps.reverse();
        let builtin = root.name.strip_prefix('$').filter(|_| root.is_global_reference(self.scoping));
        let mut chain = Chain {
            root: root.name.to_string(),
            builtin: builtin.map(String::from),
            steps,
            place: self.places.range(whole.span()),
            is_guarded: self.guards > 0,
        };
        chain.is_guarded |= chain.has_key("isEmpty") || chain.has_key("isNotEmpty");
        self.analysis.chains.push(chain);
    }

    fn visit_key(&mut self, member: &MemberExpression) -> Step {
        let place = self.places.range(Span::new(member.object().span().end, member.span().end));
        let unquoted = |text: String| Step::Key(Name { text, place, quote: None });
        match member {
            MemberExpression::StaticMemberExpression(dotted) => unquoted(dotted.property.name.to_string()),
            MemberExpression::PrivateFieldExpression(_) => Step::Computed,
            MemberExpression::ComputedMemberExpression(bracketed) => {
                if let Expression::NumericLiteral(index) = &bracketed.expression {
                    return unquoted(index.value.to_string());
                }
                self.visit_expression(&bracketed.expression);
                self.plain_string(&bracketed.expression).map_or(Step::Computed, Step::Key)
            }
        }
    }

    fn plain_string(&self, expression: &Expression) -> Option<Name> {
        let text = match expression {
            Expression::StringLiteral(string) => string.value.to_string(),
            Expression::TemplateLiteral(template) => template.single_quasi()?.to_string(),
            _ => return None,
        };
        let place = self.places.range(expression.span());
        let quote = self.text.get(place.clone())?.chars().next();
        Some(Name { text, place: place.start + 1..place.end - 1, quote })
    }
}

/// Whether `expression` tests a value, has another to fall back on, or runs some of its parts only on a condition.
fn allows_for_absence(expression: &Expression) -> bool {
    match expression {
        Expression::ChainExpression(_) | Expression::LogicalExpression(_) | Expression::ConditionalExpression(_) => {
            true
        }
        Expression::UnaryExpression(unary) => {
            matches!(unary.operator, UnaryOperator::LogicalNot | UnaryOperator::Typeof)
        }
        Expression::BinaryExpression(binary) => {
            binary.left.is_null_or_undefined() || binary.right.is_null_or_undefined()
        }
        Expression::CallExpression(call) => {
            ["$if", "$ifEmpty", "Boolean"].iter().any(|name| call.callee.is_specific_id(name))
                || call.callee.is_specific_member_access("Array", "isArray")
        }
        _ => false,
    }
}
