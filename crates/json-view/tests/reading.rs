//! Raw JSON is read as it was written, and shown within any budget.
#![cfg(test)]

use json_view::{Budget, Cursor, Excerpt, Limits, Raw, Redactor, Reply};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn whole(text: &str) -> String {
    Excerpt::from(Redactor::off().view(Raw::parse(text).unwrap())).show(Limits::whole(1 << 20)).json().to_owned()
}

#[test]
fn key_order_and_numbers_are_kept() {
    assert_eq!(
        whole("{ \"z\": 1.50,\r\n \"a\": [1e+21, 12345678901234567890123, -0] }"),
        r#"{"z":1.50,"a":[1e+21,12345678901234567890123,-0]}"#
    );
}

#[test]
fn a_number_past_any_float_is_shown_as_text() {
    assert_eq!(whole("[10.91e999,-1e400,1e308,1e-999]"), r#"["10.91e999","-1e400",1e308,1e-999]"#);
}

#[test]
fn a_lone_surrogate_becomes_one_replacement_character() {
    assert_eq!(whole(r#"{"k\udc00":"ab\ud83d","ok":"\ud83d\ude00"}"#), "{\"k\u{fffd}\":\"ab\u{fffd}\",\"ok\":\"😀\"}");
}

#[test]
fn a_long_string_is_read_whole_wherever_its_escapes_stand() {
    for shift in 0..24 {
        let json = format!(r#""{}{}""#, "x".repeat(shift), r#"\ud83d\ude00é\\n\"z\b"#.repeat(6000));
        assert!(Raw::parse(&json).unwrap().text().unwrap() == serde_json::from_str::<String>(&json).unwrap());
    }
}

#[test]
fn deep_nesting_is_folded_into_json_that_parsers_take() {
    let shown = whole(&format!("{}1{}", "[".repeat(20_000), "]".repeat(20_000)));
    assert!(shown.contains("…[+1 items]"));
    serde_json::from_str::<Value>(&shown).unwrap();
}

#[test]
fn any_reply_is_held_to_its_budget() {
    let data = json!({"name": "語".repeat(50_000), "rows": vec!["x".repeat(500); 500]});
    for tokens in [0, 1000, 10_000] {
        let text = Reply::new("😀".repeat(90_000), &data).to_json_within(Budget::new(tokens));
        assert!(Budget::new(tokens).fits(&text));
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap()["success"], true);
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        ".{0,40}".prop_map(Value::from)
    ];
    leaf.prop_recursive(5, 60, 6, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((".{0,8}", inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn reading_agrees_with_serde_json(value in any_json()) {
        prop_assert_eq!(whole(&format!("{value:#}")), value.to_string());
    }

    #[test]
    fn a_string_ends_where_it_does_among_any_escapes(texts in prop::collection::vec(r#"(a{0,40}["\\]{1,3}){0,9}a{0,40}"#, 3)) {
        let json = json!(texts).to_string();
        let found: Vec<_> = Raw::parse(&json).unwrap().elements().map(|text| text.text().unwrap()).collect();
        prop_assert_eq!(found, texts);
    }

    #[test]
    fn the_cursor_ends_on_text_that_is_not_json(text in r#"[\[\]{}",:\\ aé1]{0,40}"#) {
        let mut steps = 0;
        Cursor::new(&text).object(|_, cursor| { cursor.array(|_| steps += 1); });
        prop_assert!(steps <= text.len());
    }

    #[test]
    fn redaction_removes_nothing_from_text_without_secrets(text in "[0-9é語 .,:=/?&\"'{}\\\\-]{0,60}") {
        prop_assert_eq!(Redactor::default().text(&text), text.as_str());
    }
}
