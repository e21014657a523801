//! Finds the chains in parsed JavaScript, and follows items through its variables.

use std::collections::HashMap;

use oxc_ast::ast::{
    AssignmentExpression, AssignmentTarget, BinaryExpression, BinaryOperator, BindingPattern, CallExpression,
    ChainElement, Expression, ForOfStatement, ForStatementLeft, FormalParameters, IdentifierReference, IfStatement,
    MemberExpression, ObjectProperty, TryStatement, UnaryOperator, VariableDeclarator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::{IsGlobalReference, Scoping, SymbolId};
use oxc_span::{GetSpan, Span};

use super::chain::{Chain, Name, Step};
use super::held::{Held, follow};
use super::parser::Places;
use super::{Analysis, Comparison, FieldRead};

pub(super) struct Collector<'c> {
    text: &'c str,
    places: Places,
    scoping: &'c Scoping,
    /// How many of the constructs around this place allow for an absent value.
    guards: usize,
    /// The variables that hold items, or a part of them.
    variables: HashMap<SymbolId, Held>,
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
        self.visit_value(expression);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        self.visit_binding_pattern(&declarator.id);
        if let Some(value) = &declarator.init {
            let held = self.visit_value(value);
            self.bind(&declarator.id, held, value.span());
        }
    }

    fn visit_for_of_statement(&mut self, statement: &ForOfStatement<'a>) {
        let element = self.visit_value(&statement.right).and_then(Held::element);
        self.visit_for_statement_left(&statement.left);
        if let ForStatementLeft::VariableDeclaration(declared) = &statement.left
            && let Some(variable) = declared.declarations.first()
        {
            self.bind(&variable.id, element, statement.right.span());
        }
        self.visit_statement(&statement.body);
    }

    fn visit_object_property(&mut self, property: &ObjectProperty<'a>) {
        let place = self.places.range(property.value.span());
        self.analysis.made.keys.extend(property.key.static_name().map(|key| (key.into(), place)));
        walk::walk_object_property(self, property);
    }

    fn visit_assignment_expression(&mut self, assignment: &AssignmentExpression<'a>) {
        walk::walk_assignment_expression(self, assignment);
        let place = self.places.range(assignment.right.span());
        if let Some(key) = assignment.left.as_member_expression().and_then(MemberExpression::static_property_name) {
            self.analysis.made.assigned.entry(key.to_owned()).or_insert(place.end);
            self.analysis.made.keys.push((key.to_owned(), place));
        } else if let AssignmentTarget::AssignmentTargetIdentifier(name) = &assignment.left
            && let Some(symbol) = self.symbol(name)
        {
            self.variables.remove(&symbol);
            self.analysis.made.variables.entry(self.declared_at(symbol)).or_default().push(place);
        }
    }

    fn visit_binary_expression(&mut self, binary: &BinaryExpression<'a>) {
        let (left, right) = (self.visit_value(&binary.left), self.visit_value(&binary.right));
        let (held, literal) = if binary.right.is_literal() { (left, &binary.right) } else { (right, &binary.left) };
        let is_strict = matches!(binary.operator, BinaryOperator::StrictEquality | BinaryOperator::StrictInequality);
        let json = match literal {
            _ if !binary.operator.is_equality() => return,
            Expression::StringLiteral(text) => serde_json::Value::from(text.value.as_str()).to_string(),
            Expression::NumericLiteral(number) => number.value.to_string(),
            Expression::BooleanLiteral(boolean) => boolean.value.to_string(),
            _ => return,
        };
        let read = held.and_then(|held| held.read(false));
        self.analysis.comparisons.extend(read.map(|read| Comparison { read, literal: json, is_strict }));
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

impl<'c> Collector<'c> {
    pub(super) fn new(text: &'c str, places: Places, scoping: &'c Scoping, analysis: &'c mut Analysis) -> Self {
        Self { text, places, scoping, guards: 0, variables: HashMap::new(), analysis }
    }

    /// Visits `expression`, and gives the part of the items that it yields.
    fn visit_value(&mut self, expression: &Expression) -> Option<Held> {
        let is_guard = usize::from(allows_for_absence(expression));
        self.guards += is_guard;
        let mut held = None;
        match expression {
            Expression::ThisExpression(_) => drop(self.analysis.globals.insert("this".into())),
            Expression::ImportExpression(_) => drop(self.analysis.globals.insert("import".into())),
            _ => {}
        }
        if expression.is_identifier_reference() || LastStep::of(expression).is_some() {
            held = self.visit_chain(expression);
        } else if let Expression::LogicalExpression(either) = expression {
            // As in `order.lines ?? []`.
            held = self.visit_value(&either.left).filter(|_| !either.operator.is_and());
            self.visit_value(&either.right);
        } else {
            walk::walk_expression(self, expression);
        }
        self.guards -= is_guard;
        held
    }

    fn visit_chain(&mut self, whole: &Expression) -> Option<Held> {
        // From the last step back to what it starts at.
        let (mut steps, mut calls, mut start) = (Vec::new(), Vec::new(), whole);
        while let Some(last) = LastStep::of(start) {
            match last {
                LastStep::Member(member) => {
                    steps.push(self.visit_key(member));
                    start = member.object();
                }
                LastStep::Call(call) => {
                    let first = call.arguments.first().and_then(|argument| argument.as_expression());
                    steps.push(Step::Call(first.and_then(|first| self.plain_string(first))));
                    calls.push(call);
                    start = &call.callee;
                }
            }
        }
        steps.reverse();
        let (root, builtin, held) = match start {
            Expression::Identifier(root) => {
                let builtin = root.name.strip_prefix('$').filter(|_| root.is_global_reference(self.scoping));
                (Some(root), builtin, self.visit_variable(root))
            }
            _ => (None, None, self.visit_value(start)),
        };
        let (read, held) = follow(held, &steps, |method| self.visit_arguments_of(calls.pop()?, method));
        let Some(root) = root else { return held };
        let place = self.places.range(whole.span());
        let mut chain =
            Chain { root: root.name.to_string(), builtin: builtin.map(String::from), steps, place, read: None };
        let is_guarded = self.guards > 0 || chain.has_key("isEmpty") || chain.has_key("isNotEmpty");
        chain.read = read.map(|read| FieldRead { is_guarded, ..read });
        self.analysis.chains.push(chain);
        held
    }

    fn visit_variable(&mut self, name: &IdentifierReference) -> Option<Held> {
        self.visit_identifier_reference(name);
        let Some(symbol) = self.symbol(name) else {
            return if name.name == "items" {
                Held::input_items()
            } else {
                Held::builtin(name.name.strip_prefix('$')?)
            };
        };
        self.analysis.made.references.insert(self.places.range(name.span).start, self.declared_at(symbol));
        self.variables.get(&symbol).cloned()
    }

    /// Hands the elements of a list to the function that its `method` is called with. Gives what `map` makes of them.
    fn visit_arguments_of(&mut self, call: &CallExpression, method: Option<(&str, &Held)>) -> Option<Held> {
        let function = call.arguments.first().and_then(|argument| argument.as_expression());
        if let Some(((name, list), parameters)) = method.zip(function.and_then(parameters_of)) {
            let elements = match name {
                "map" | "flatMap" | "forEach" | "filter" | "find" | "findLast" | "findIndex" | "some" | "every" => 0..1,
                "sort" | "toSorted" => 0..2,
                "reduce" => 1..2,
                _ => 0..0,
            };
            for parameter in parameters.items.iter().take(elements.end).skip(elements.start) {
                self.bind(&parameter.pattern, list.clone().element(), call.callee.span());
            }
            if let Some(Expression::ArrowFunctionExpression(arrow)) = function.filter(|_| name == "map")
                && let Some(result) = arrow.get_expression()
            {
                self.visit_formal_parameters(parameters);
                call.arguments.iter().skip(1).for_each(|argument| self.visit_argument(argument));
                return self.visit_value(result).map(Held::listed);
            }
        }
        call.arguments.iter().for_each(|argument| self.visit_argument(argument));
        None
    }

    /// Notes that the variables of `pattern` are made of the code at `value`, which yields `held`.
    fn bind(&mut self, pattern: &BindingPattern, held: Option<Held>, value: Span) {
        match pattern {
            BindingPattern::BindingIdentifier(name) => {
                let Some(symbol) = name.symbol_id.get() else { return };
                self.analysis
                    .made
                    .variables
                    .entry(self.declared_at(symbol))
                    .or_default()
                    .push(self.places.range(value));
                self.variables.extend(held.map(|held| (symbol, held)));
            }
            BindingPattern::ObjectPattern(object) => {
                for property in &object.properties {
                    let field = held.clone().zip(property.key.static_name()).and_then(|(held, key)| held.key(&key));
                    self.bind(&property.value, field, value);
                }
            }
            // With a default it may be anything.
            BindingPattern::AssignmentPattern(defaulted) => self.bind(&defaulted.left, None, value),
            BindingPattern::ArrayPattern(array) => {
                for (at, element) in array.elements.iter().enumerate() {
                    let held = held.clone().and_then(|held| held.key(&at.to_string()));
                    element.iter().for_each(|element| self.bind(element, held.clone(), value));
                }
            }
        }
    }

    fn symbol(&self, name: &IdentifierReference) -> Option<SymbolId> {
        self.scoping.get_reference(name.reference_id.get()?).symbol_id()
    }

    fn declared_at(&self, symbol: SymbolId) -> usize {
        self.places.range(self.scoping.symbol_span(symbol)).start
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
                if bracketed.expression.is_specific_id("$itemIndex") {
                    return Step::OwnIndex;
                }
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

fn parameters_of<'r, 'a>(function: &'r Expression<'a>) -> Option<&'r FormalParameters<'a>> {
    match function {
        Expression::ArrowFunctionExpression(arrow) => Some(&arrow.params),
        Expression::FunctionExpression(function) => Some(&function.params),
        _ => None,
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
