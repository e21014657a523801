//! The conditions of If, Filter and Switch.

use json_view::View;

use super::{NodeSettings, Type, is_in};

/// One test of an item.
#[derive(Debug, Clone)]
pub struct Condition<'a> {
    /// The output of the items that it holds for.
    pub output: usize,
    /// The JSON Pointer to it, below the parameters.
    pub pointer: String,
    /// What it tests: mostly an expression.
    pub left: View<'a>,
    /// What that is compared with.
    pub right: View<'a>,
    /// The type that both are taken for, such as `string`.
    pub value_type: String,
    /// Its operator, such as `equals`.
    pub operator: String,
    /// Whether capitals count.
    pub is_case_sensitive: bool,
}

impl Condition<'_> {
    /// The operators that n8n has for its type, with spaces between them. With any other it is false for every item.
    pub fn known_operators(&self) -> Option<&'static str> {
        Some(match self.value_type.as_str() {
            "string" => {
                "equals notEquals contains notContains startsWith notStartsWith endsWith notEndsWith regex notRegex"
            }
            "number" => "equals notEquals gt gte lt lte",
            "dateTime" => "equals notEquals after before afterOrEquals beforeOrEquals",
            "boolean" => "true false equals notEquals",
            "array" => "contains notContains lengthEquals lengthNotEquals lengthGt lengthGte lengthLt lengthLte",
            "object" => "empty notEmpty",
            _ => return None,
        })
    }

    /// Whether n8n has no such operator for its type.
    pub fn has_unknown_operator(&self) -> bool {
        !is_in("exists notExists empty notEmpty", &self.operator)
            && self.known_operators().is_some_and(|known| !is_in(known, &self.operator))
    }

    /// Whether the text `left` fits `right`, for an operator that compares texts. A `not` in the operator is ignored.
    pub fn fits(&self, left: &str, right: &str) -> Option<bool> {
        match self.operator.as_str() {
            "contains" | "notContains" if self.value_type == "array" => Some(left == right),
            _ if self.value_type != "string" => None,
            "equals" | "notEquals" => Some(left == right),
            "contains" | "notContains" => Some(left.contains(right)),
            "startsWith" | "notStartsWith" => Some(left.starts_with(right)),
            "endsWith" | "notEndsWith" => Some(left.ends_with(right)),
            _ => None,
        }
    }
}

impl<'a> NodeSettings<'a> {
    /// Its conditions. Those of If 1 and of Switch before version 3 have another form, and are left out.
    pub fn conditions(self) -> Vec<Condition<'a>> {
        let groups: Vec<String> = match self.node_type.classified() {
            Type::Core("if" | "filter") => vec!["/conditions".into()],
            Type::Core("switch") => {
                let rules = self.parameters.at("/rules/values").child_count();
                (0..rules).map(|rule| format!("/rules/values/{rule}/conditions")).collect()
            }
            _ => Vec::new(),
        };
        let ignores_case = self.parameters.at("/options/ignoreCase").is_true();
        let mut conditions = Vec::new();
        for (output, pointer) in groups.iter().enumerate() {
            let group = self.parameters.at(pointer);
            let is_case_sensitive =
                !ignores_case && group.at("/options/caseSensitive").scalar().as_deref() != Some("false");
            for (at, condition) in group.get("conditions").elements().enumerate() {
                let of_operator =
                    |key: &str| condition.get("operator").get(key).text().unwrap_or_default().into_owned();
                conditions.push(Condition {
                    output,
                    pointer: format!("{pointer}/conditions/{at}"),
                    left: condition.get("leftValue"),
                    right: condition.get("rightValue"),
                    value_type: of_operator("type"),
                    operator: of_operator("operation"),
                    is_case_sensitive,
                });
            }
        }
        conditions
    }
}
