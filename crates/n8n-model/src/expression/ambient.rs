//! What code takes from its surroundings and not from items: the time, chance, the run's ids and n8n's settings.

use std::ops::Range;

use oxc_ast::ast::{
    AssignmentExpression, AssignmentOperator, AssignmentTarget, CallExpression, Expression, ForStatementLeft,
    IdentifierReference, MemberExpression, NewExpression, ObjectProperty,
};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::{IsGlobalReference, Scoping};
use oxc_span::{GetSpan, Span};

use super::Analysis;
use super::parser::Places;

/// One place where code reads its surroundings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ambient {
    /// The whole read, such as `Date.now()`.
    pub place: Range<usize>,
    /// What it reads.
    pub kind: AmbientKind,
}

/// What code can read of its surroundings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AmbientKind {
    /// The time, as a `DateTime` in the workflow's zone.
    Now,
    /// The same in UTC.
    NowInUtc,
    /// The start of the day.
    Today,
    /// The time in milliseconds.
    NowInMillis,
    /// The time as a `Date`.
    NowAsDate,
    /// A random number.
    Random,
    /// The execution's id.
    ExecutionId,
    /// The workflow's id.
    WorkflowId,
    /// The workflow's name.
    WorkflowName,
    /// One entry of `$env`, `$vars` or `$secrets`, written as `env.NAME`.
    Entry(String),
    /// Something else that differs from run to run.
    Varying,
    /// Something through which it can reach more than its text shows. This says what.
    Opaque(String),
}

/// Adds the ambient reads of a program to an analysis, and the globals that it assigns to.
pub(super) struct AmbientFinder<'f> {
    pub(super) places: &'f Places,
    pub(super) scoping: &'f Scoping,
    pub(super) analysis: &'f mut Analysis,
}

impl<'a> Visit<'a> for AmbientFinder<'_> {
    fn visit_identifier_reference(&mut self, name: &IdentifierReference<'a>) {
        let kind = match name.name.as_str() {
            _ if !name.is_global_reference(self.scoping) => return,
            "$now" => AmbientKind::Now,
            "$today" => AmbientKind::Today,
            "$executionId" => AmbientKind::ExecutionId,
            "$execution" | "$workflow" | "$resumeWebhookUrl" | "$mode" => AmbientKind::Varying,
            whole @ ("$env" | "$vars" | "$secrets" | "$item" | "$node") => {
                AmbientKind::Opaque(format!("{whole} without a fixed key"))
            }
            _ => return,
        };
        self.add(name.span, kind);
    }

    fn visit_member_expression(&mut self, member: &MemberExpression<'a>) {
        let kind = match (self.global(member.object()), member.static_property_name()) {
            (Some(table @ ("$env" | "$vars" | "$secrets")), Some(key)) => {
                AmbientKind::Entry(format!("{}.{key}", table.trim_start_matches('$')))
            }
            (Some("$execution"), Some("id")) => AmbientKind::ExecutionId,
            (Some("$workflow"), Some("id")) => AmbientKind::WorkflowId,
            (Some("$workflow"), Some("name")) => AmbientKind::WorkflowName,
            (_, Some(key @ ("constructor" | "__proto__"))) => AmbientKind::Opaque(key.to_owned()),
            (Some("$node"), _) => return self.visit_computed_key(member),
            // `$item(0)` has all of n8n's variables as its keys.
            (_, Some("$node" | "$json" | "$binary")) => match member.object() {
                Expression::CallExpression(call) if self.global(&call.callee) == Some("$item") => {
                    return self.visit_arguments(&call.arguments);
                }
                _ => return walk::walk_member_expression(self, member),
            },
            _ => return walk::walk_member_expression(self, member),
        };
        self.add(member.span(), kind);
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        let method = call.callee.as_member_expression();
        let owner = method.and_then(|method| self.global(method.object())).filter(|_| call.arguments.is_empty());
        let name = method.and_then(MemberExpression::static_property_name).or_else(|| self.global(&call.callee));
        let kind = match (owner, name) {
            (Some("DateTime"), Some("now" | "local")) => AmbientKind::Now,
            (Some("DateTime"), Some("utc")) => AmbientKind::NowInUtc,
            (Some("Date"), Some("now")) => AmbientKind::NowInMillis,
            (Some("Math"), Some("random")) => AmbientKind::Random,
            (_, Some("Date" | "diffNow" | "diffToNow" | "isInLast" | "randomInt" | "randomItem" | "toRelative")) => {
                walk::walk_call_expression(self, call);
                AmbientKind::Varying
            }
            _ => return walk::walk_call_expression(self, call),
        };
        self.add(call.span, kind);
    }

    fn visit_new_expression(&mut self, new: &NewExpression<'a>) {
        if self.global(&new.callee) == Some("Date") && new.arguments.is_empty() {
            return self.add(new.span, AmbientKind::NowAsDate);
        }
        walk::walk_new_expression(self, new);
    }

    fn visit_object_property(&mut self, property: &ObjectProperty<'a>) {
        // In `{ $now }` the name is also the key, so nothing can be put in its place.
        if property.shorthand && matches!(self.global(&property.value), Some("$now" | "$today" | "$executionId")) {
            return self.add(property.span, AmbientKind::Varying);
        }
        walk::walk_object_property(self, property);
    }

    fn visit_assignment_expression(&mut self, assignment: &AssignmentExpression<'a>) {
        if assignment.operator == AssignmentOperator::Assign {
            self.note_assigned(&assignment.left);
        }
        walk::walk_assignment_expression(self, assignment);
    }

    fn visit_for_statement_left(&mut self, left: &ForStatementLeft<'a>) {
        left.as_assignment_target().into_iter().for_each(|target| self.note_assigned(target));
        walk::walk_for_statement_left(self, left);
    }
}

impl AmbientFinder<'_> {
    fn add(&mut self, span: Span, kind: AmbientKind) {
        self.analysis.ambients.push(Ambient { place: self.places.range(span), kind });
    }

    fn global<'e>(&self, expression: &'e Expression) -> Option<&'e str> {
        let Expression::Identifier(name) = expression else { return None };
        name.is_global_reference(self.scoping).then(|| name.name.as_str())
    }

    fn visit_computed_key(&mut self, member: &MemberExpression) {
        if let MemberExpression::ComputedMemberExpression(bracketed) = member {
            self.visit_expression(&bracketed.expression);
        }
    }

    fn note_assigned(&mut self, target: &AssignmentTarget) {
        if let AssignmentTarget::AssignmentTargetIdentifier(name) = target
            && name.is_global_reference(self.scoping)
        {
            self.analysis.assigned_globals.insert(name.name.to_string());
        }
    }
}
