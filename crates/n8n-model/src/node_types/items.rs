//! How a node makes its output items, and which fields of its input it names outside any expression.

use super::{Effect, NodeConfig, NodeSettings, Role, Type, is_in};

/// Where the content of a node's output items comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Making {
    /// They are its input items, or some of those.
    Passes,
    /// It sets fields by its parameters.
    Assigns,
    /// Its author's code makes them.
    Computes,
    /// It splits, gathers, joins or converts its input.
    Reshapes,
    /// They come from outside the workflow.
    Fetches,
    /// A sub-workflow gives them.
    Calls,
    /// The calling workflow gives them.
    Enters,
}

/// How a Merge joins its inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Join {
    /// One after the other.
    Append,
    /// Items with equal keys, of which it keeps only those that match.
    Matches,
    /// Items with equal keys, of which it also keeps some that do not match.
    Enriches,
    /// Items with equal keys, of which it keeps only those that do not match.
    Excludes,
    /// The first with the first, and so on.
    ByPosition,
    /// In a way that needs items on every input.
    Other,
}

/// A field that a parameter names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NamedField {
    /// The input whose items should have it.
    pub input: usize,
    /// Its name, with dots between the levels.
    pub name: String,
}

const PASSING: &str =
    "executionData filter if limit noOp removeDuplicates respondToWebhook sort splitInBatches switch wait";

impl NodeConfig<'_> {
    /// How it makes its items when it is not disabled.
    pub fn making(self) -> Making {
        match self.node_type() {
            Type::Core("executeWorkflowTrigger") => Making::Enters,
            Type::Core("executeWorkflow") => Making::Calls,
            Type::Core("set") => Making::Assigns,
            Type::Core(name) if is_in(PASSING, name) => Making::Passes,
            Type::Ai("textClassifier") => Making::Passes,
            _ if self.node.role() == Role::Program => Making::Computes,
            _ if self.effect_when_enabled() == Effect::None => Making::Reshapes,
            _ => Making::Fetches,
        }
    }

    /// Whether it makes one item, or a few, of all that it gets.
    pub fn gathers(self) -> bool {
        match self.node_type() {
            Type::Core("aggregate" | "summarize") => true,
            Type::Core("convertToFile") => {
                matches!(self.text("operation").as_str(), "" | "csv" | "html" | "ods" | "xls" | "xlsx")
            }
            _ => false,
        }
    }

    /// Whether it takes out the items that it has seen before.
    pub fn removes_duplicates(self) -> bool {
        self.node_type() == Type::Core("removeDuplicates")
    }

    /// Whether it puts its items in order.
    pub fn sorts(self) -> bool {
        self.node_type() == Type::Core("sort")
    }

    /// Whether it hands on each item's fields as they are, so that no parameter has to name them.
    pub fn takes_whole_items(self) -> bool {
        let maps_itself = self.parameters.get("columns").field_text("mappingMode") == "autoMapInputData"
            || ["dataMode", "dataToSend"].iter().any(|key| self.text(key) == "autoMapInputData");
        let has_mapping = self.parameters.get("workflowInputs").get("value").entries().next().is_some();
        maps_itself || (self.making() == Making::Calls && !has_mapping)
    }

    /// How it joins its inputs, if it is a Merge.
    pub fn join(self) -> Option<Join> {
        if self.node_type() != Type::Core("merge") {
            return None;
        }
        let by = self.text("combineBy") + &self.text("combinationMode");
        Some(match (self.text("mode").as_str(), by.as_str(), self.text("joinMode").as_str()) {
            ("" | "append", ..) => Join::Append,
            ("combine", "combineByPosition" | "mergeByPosition", _) => Join::ByPosition,
            ("combine", "" | "combineByFields" | "mergeByFields", "" | "keepMatches") => Join::Matches,
            ("combine", "" | "combineByFields" | "mergeByFields", "keepNonMatches") => Join::Excludes,
            ("combine", "" | "combineByFields" | "mergeByFields", _) => Join::Enriches,
            _ => Join::Other,
        })
    }
}

impl NodeSettings<'_> {
    /// The names of the fields that it sets, or that it gives a sub-workflow. Those in a JSON text are not among them.
    pub fn assigned_fields(self) -> Vec<String> {
        let parameters = self.parameters;
        let older = parameters.get("values").entries().map(|(_, list)| list);
        let lists =
            [parameters.at("/assignments/assignments"), parameters.at("/fields/values")].into_iter().chain(older);
        let names = lists.flat_map(|list| list.elements()).filter_map(|assignment| assignment.get("name").text());
        names.chain(parameters.at("/workflowInputs/value").keys()).map(String::from).collect()
    }

    /// Whether it starts a sub-workflow with a list of inputs that lacks `field`, and so does not let that in.
    pub fn leaves_out_input(self, field: &str) -> bool {
        match self.parameters.get("inputSource").text().as_deref() {
            Some("workflowInputs") => {
                let mut inputs = self.parameters.at("/workflowInputs/values").elements();
                !inputs.any(|input| input.get("name").text().as_deref() == Some(field))
            }
            Some("jsonExample") => !self.parameters.get("jsonExample").flat_text().contains(&format!("\"{field}\"")),
            _ => false,
        }
    }

    /// The fields that its parameters name. For a Merge, those of its two inputs alternate.
    pub fn named_fields(self) -> Vec<NamedField> {
        let mut fields = Vec::new();
        let mut add = |inputs: &[usize], names: json_view::View| {
            let names = names.text().filter(|names| !names.starts_with('=')).unwrap_or_default();
            for name in names.split(',').map(str::trim).filter(|name| !name.is_empty()) {
                fields.extend(inputs.iter().map(|input| NamedField { input: *input, name: name.to_owned() }));
            }
        };
        let each = |list: &str, key: &'static str| self.parameters.at(list).elements().map(move |entry| entry.get(key));
        match self.node_type.classified() {
            Type::Core("splitOut") => add(&[0], self.parameters.get("fieldToSplitOut")),
            Type::Core("removeDuplicates") => add(&[0], self.parameters.get("fieldsToCompare")),
            Type::Core("convertToFile") => add(&[0], self.parameters.get("sourceProperty")),
            Type::Core("sort") => each("/sortFieldsUi/sortField", "fieldName").for_each(|name| add(&[0], name)),
            Type::Core("renameKeys") => each("/keys/key", "currentKey").for_each(|name| add(&[0], name)),
            Type::Core("aggregate") => {
                each("/fieldsToAggregate/fieldToAggregate", "fieldToAggregate").for_each(|name| add(&[0], name));
                add(&[0], self.parameters.get("fieldsToInclude"));
            }
            Type::Core("summarize") => {
                each("/fieldsToSummarize/values", "field").for_each(|name| add(&[0], name));
                add(&[0], self.parameters.get("fieldsToSplitBy"));
            }
            Type::Core("merge" | "compareDatasets") => {
                add(&[0, 1], self.parameters.get("fieldsToMatchString"));
                for pair in self.parameters.at("/mergeByFields/values").elements() {
                    add(&[0], pair.get("field1"));
                    add(&[1], pair.get("field2"));
                }
            }
            _ => {}
        }
        fields
    }
}
