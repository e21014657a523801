//! Workflows as people write and save them.
#![cfg(test)]

use orchestrator::{Definition, Library};
use proptest::prelude::*;
use serde_json::{Value, json};

const STEP: &str = "# Goal\nFor the model.\n# Orchestrator Guidance\nGo on.\n# Client Instructions\nDo it.\n# Context Expectations\n- key\n";

fn library(files: &[(&str, &str)]) -> (tempfile::TempDir, Library) {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = root.path().join("definitions").join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let directory = Some(root.path().join("definitions"));
    (root, Library { directory })
}

fn load(files: &[(&str, &str)]) -> Result<Definition, String> {
    library(files).1.get("W").map_err(|error| error.to_string())
}

fn with_step(text: &str) -> Result<Definition, String> {
    load(&[
        ("W/index.md", "- [A](a.md)"),
        ("W/a.md", text),
        ("shared/rule.txt", "Be {{file: more.txt }}."),
        ("shared/more.txt", "brief"),
        ("../secret.md", "hidden"),
    ])
}

#[test]
fn a_link_may_be_written_in_any_ordinary_way() {
    let expected = load(&[("W/index.md", "- [First step](steps/my_a.md)"), ("W/steps/my_a.md", STEP)]).unwrap().steps;
    assert_eq!(expected[0].instructions, "Do it.\n# Context Expectations\n- key");
    let saved = format!("\u{feff}{}", STEP.replace('\n', "\r\n"));
    for index in [
        "\u{feff}1) [First step](./steps/my_a.md \"title\")\r\n",
        "* **[First step](steps/my_a.md#top)**: begin",
        "+ [ ] [**First** step](<steps/my_a.md>)",
        "<!--\n- [Old](steps/my_a.md)\n-->\n- ✅ [First step](steps/my_a.md)",
        "-\u{a0}[First step](steps/my_a.md)",
        "- [First step][one]\n\n[one]: steps/my%5Fa.md",
        "text\n\n        -   [ First step ]( steps\\my_a.md )",
        "- [First step](steps/my_a.md)\n- see [this](b.md)\n- [docs](https://example.com/README.md)\n```\n- [Example](steps/x.md)\n```",
    ] {
        assert_eq!(load(&[("W/index.md", index), ("W/steps/my_a.md", &saved)]).unwrap().steps, expected, "{index}");
    }
    let odd = load(&[("W/index.md", "- Step 1: [A](a.md)\n- [__init__](my step.md)"), ("W/my step.md", STEP)]).unwrap();
    assert_eq!(odd.steps[0].name, "__init__");
    assert_eq!(odd.warnings(), ["the link to a.md is no step, as it does not begin a list item"]);
}

#[test]
fn a_marker_in_an_example_is_no_marker() {
    let example = "```\n# Client Instructions\nAn example\n```";
    let step = with_step(&format!("# client instructions \nWrite:\n{example}\n  # Orchestrator Guidance\nGo")).unwrap();
    assert_eq!(step.steps[0].instructions, format!("Write:\n{example}"));
}

#[test]
fn a_section_that_a_later_one_replaces_is_warned_about() {
    let twice =
        with_step("# Client Instructions\nOne\n# Orchestrator Guidance\nGo\n# Client Instructions\nTwo").unwrap();
    assert_eq!(twice.steps[0].instructions, "Two");
    assert_eq!(twice.warnings(), [r##"a.md repeats "# Client Instructions", and only the last counts"##]);
}

#[test]
fn includes_nest_and_stay_inside_the_directory() {
    let including =
        |path: &str| with_step(&format!("# Orchestrator Guidance\nGo\n# Client Instructions\n{{{{file:{path}}}}}"));
    assert_eq!(including("../shared/rule.txt").unwrap().steps[0].instructions, "Be brief.");
    for path in ["../../secret.md", env!("CARGO_MANIFEST_PATH"), "absent.md"] {
        let fault = including(path).unwrap_err();
        assert!(fault.contains("W/a.md:4: ") && fault.contains("inside the definitions directory"), "{fault}");
    }
    assert!(including("a.md").unwrap_err().contains("includes itself"));
    let (many, more) = ("{{file:b.md}}".repeat(500), "{{file:c.md}}".repeat(500));
    assert!(
        load(&[("W/index.md", &many), ("W/b.md", &more), ("W/c.md", "")])
            .unwrap_err()
            .contains("past 2 MB or 2000 files")
    );
    #[cfg(unix)]
    {
        let (root, library) = library(&[("W/index.md", "- [A](a.md)"), ("../secret.md", STEP)]);
        std::os::unix::fs::symlink(root.path().join("secret.md"), root.path().join("definitions/W/a.md")).unwrap();
        assert!(library.get("W").is_err() && library.get("../definitions/W").is_err());
    }
}

#[test]
fn a_broken_workflow_is_named_with_its_line_and_spoils_no_other() {
    let (_root, library) = library(&[
        ("EMPTY/index.md", "Nothing"),
        ("MISSING/index.md", "# Steps\n\n- [A](a.md)"),
        ("TWICE/index.md", "- [A](../SAVE/a.md)\n- [A](../SAVE/a.md)"),
        ("WRONG/index.md", "- [A](a.md)"),
        ("WRONG/a.md", "# Orchestrator Guidance\nGo\n\n## Client Instructions\nDo"),
        ("SAVE/index.md", "Mine.\n- [A](a.md)"),
        ("SAVE/a.md", STEP),
    ]);
    let faults: Vec<String> =
        library.all().into_iter().filter_map(|(_, loaded)| Some(loaded.err()?.to_string())).collect();
    assert_eq!(
        faults,
        [
            "EMPTY/index.md:1: it lists no step to start at; add one, as in: - [First](steps/first.md)",
            "MISSING/index.md:3: MISSING/a.md is no file inside the definitions directory",
            "TWICE/index.md:2: the step \"A\" is listed twice",
            "WRONG/a.md:4: it needs a line that is exactly \"# Client Instructions\"",
        ]
    );
    assert_eq!(library.get("SAVE").unwrap().description(), "Mine.");
}

#[test]
fn each_built_in_workflow_reaches_its_steps_and_names_no_others() {
    let all = Library::default().all();
    assert_eq!(all.len(), 12);
    for definition in all.into_iter().map(|(_, loaded)| loaded.unwrap()) {
        assert_eq!(definition.warnings(), [""; 0], "{}", definition.name);
        for quoted in definition.steps.iter().flat_map(|step| step.guidance.split('"').skip(1).step_by(2)) {
            assert!(definition.step(&quoted.replace('\n', " ")).is_some(), "{}: {quoted}", definition.name);
        }
    }
}

/// `ORIGINAL_WORKFLOWS` is a directory of the Python orchestrator's workflows. Beside it, `.expected.json` holds what its
/// parser reads from them.
#[test]
#[ignore = "needs files that are not ours to commit"]
fn the_originals_workflows_load_the_same() {
    let directory = std::env::var("ORIGINAL_WORKFLOWS").unwrap();
    let expected: Value = std::fs::read_to_string(format!("{directory}.expected.json")).unwrap().parse().unwrap();
    let library = Library { directory: Some(directory.into()) };
    assert_eq!(library.own_names().len(), expected.as_object().unwrap().len());
    for name in library.own_names() {
        let steps = library.get(&name).unwrap().steps.into_iter();
        let steps: Value =
            steps.map(|step| json!({"step_name": step.name, "instructions": step.instructions})).collect();
        assert_eq!(steps, expected[&name], "{name}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: proptest::test_runner::RngSeed::Fixed(7), ..ProptestConfig::default() })]
    #[test]
    fn any_text_loads_or_is_refused_with_its_place(text in r"(- \[|\]\(|a\.md|\)|\{\{file:|\}\}|```|\r|\n|# Client Instructions\n|# Orchestrator Guidance\n|\PC){0,40}") {
        for outcome in [load(&[("W/index.md", &text), ("W/a.md", STEP)]), with_step(&text)] {
            prop_assert!(outcome.map_or_else(|fault| fault.contains(".md:"), |definition| !definition.steps.is_empty()));
        }
    }
}
