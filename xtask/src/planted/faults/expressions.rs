//! Slips in an expression or a program.

use e2e::planted::Scenario;
use fastrand::Rng;
use json_view::pattern;
use regex::{Captures, Regex};
use serde_json::Value;

use super::{Kind, Parameter, Planted, misspelt, replace_parameter, type_of};

pub(super) const KINDS: &[Kind] = &[
    Kind { name: "An expression misspells a field", plant: misspelt_field },
    Kind { name: "Code misspells a field", plant: misspelt_in_code },
    Kind { name: "An expression leaves a level out", plant: level_left_out },
    Kind { name: "An expression reads an object, not its field", plant: whole_object },
    Kind { name: "`$json` for an earlier node's item", plant: own_input_instead },
    Kind { name: "`.first()` for `.item`", plant: first_instead },
    Kind { name: "An expression names a node that is not there", plant: unknown_node },
    Kind { name: "An expression lacks its `=`", plant: not_an_expression },
    Kind { name: "A space before `{{`", plant: leading_space },
    Kind { name: "Code returns its list inside one item", plant: list_wrapped },
];

fn is_expression(parameter: &Parameter) -> bool {
    parameter.value.as_str().is_some_and(|text| text.starts_with('=') && text.contains("{{"))
}

fn is_code(parameter: &Parameter) -> bool {
    type_of(parameter.node) == "code" && parameter.pointer == "/jsCode"
}

/// Rewrites one match of `pattern`, in one of the parameters that `fits`.
fn rewrite(
    (scenario, random): (&mut Scenario, &mut Rng),
    fits: fn(&Parameter) -> bool,
    pattern: &Regex,
    rewritten: impl Fn(&Captures, &mut Rng) -> String,
) -> Option<Planted> {
    replace_parameter(scenario, random, |parameter, random| {
        let text = parameter.value.as_str().filter(|_| fits(parameter)).unwrap_or_default();
        let with_one_changed = |found: Captures| {
            let mut changed = text.to_owned();
            changed.replace_range(found.get_match().range(), &rewritten(&found, random));
            Value::from(changed)
        };
        pattern.captures_iter(text).map(with_one_changed).collect()
    })
}

/// `found` is a start, then keys that each follow a dot, then a bracket if the last key is a method.
fn with_misspelt_key(found: &Captures, random: &mut Rng) -> String {
    let mut keys: Vec<String> = found[2].split('.').skip(1).map(String::from).collect();
    let fields = keys.len() - usize::from(!found[3].is_empty() || keys.last().is_some_and(|key| key == "length"));
    if let Some(key) = random.choice(keys.iter_mut().take(fields)) {
        *key = misspelt(key, random);
    }
    format!("{}.{}{}", &found[1], keys.join("."), &found[3])
}

fn misspelt_field(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    rewrite((scenario, random), is_expression, pattern!(r"([$.]json)((?:\.\w+)+)(\(?)"), with_misspelt_key)
}

fn misspelt_in_code(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let read = pattern!(r"([$.]json|\b[a-z]\w*\.json|\b[a-z]\w*)((?:\.\w+)+)(\(?)");
    rewrite((scenario, random), is_code, read, with_misspelt_key)
}

fn level_left_out(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    rewrite((scenario, random), is_expression, pattern!(r"([$.]json)\.\w+(\.\w+[^\w(])"), |found, _| {
        format!("{}{}", &found[1], &found[2])
    })
}

fn whole_object(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    rewrite((scenario, random), is_expression, pattern!(r"([$.]json(?:\.\w+)+)\.\w+ *\}\}"), |found, _| {
        format!("{} }}}}", &found[1])
    })
}

fn own_input_instead(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let read = pattern!(r#"\$\(['"][^'"]+['"]\)\.(?:item|first\(\))\.json"#);
    rewrite((scenario, random), is_expression, read, |_, _| "$json".into())
}

fn first_instead(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let fits = |parameter: &Parameter| is_expression(parameter) || is_code(parameter);
    rewrite((scenario, random), fits, pattern!(r"\)\.item\."), |_, _| ").first().".into())
}

fn unknown_node(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    rewrite((scenario, random), is_expression, pattern!(r"\$\('([^']+)'\)"), |found, _| format!("$('{}1')", &found[1]))
}

fn not_an_expression(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    rewrite((scenario, random), is_expression, pattern!("^="), |_, _| String::new())
}

fn leading_space(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    rewrite((scenario, random), is_expression, pattern!(r"^=\{\{"), |_, _| "= {{".into())
}

fn list_wrapped(scenario: &mut Scenario, random: &mut Rng) -> Option<Planted> {
    let runs_once =
        |parameter: &Parameter| is_code(parameter) && parameter.node["parameters"]["mode"] != "runOnceForEachItem";
    rewrite((scenario, random), runs_once, pattern!(r"(?s)^.+$"), |found, _| {
        format!(
            "const made = (() => {{\n{}\n}})();\nreturn {{ rows: [made].flat().map(row => row.json ?? row) }};",
            &found[0]
        )
    })
}
