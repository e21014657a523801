//! Our count is tiktoken's.
#![cfg(test)]

use proptest::prelude::*;

fn assert_same(text: &str) {
    assert_eq!(
        json_view::count_tokens(text),
        tiktoken_rs::cl100k_base_singleton().encode_ordinary(text).len(),
        "{text:?}"
    );
}

#[test]
fn recorded_executions_and_long_runs_count_as_in_tiktoken() {
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/n8n-2.41.1/executions")).unwrap()
    {
        assert_same(&std::fs::read_to_string(file.unwrap().path()).unwrap().chars().take(20_000).collect::<String>());
    }
    ["a", " ", "=", "ab", "山", "\n "].iter().for_each(|unit| assert_same(&(unit.repeat(3001) + "x")));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: proptest::test_runner::RngSeed::Fixed(9), ..ProptestConfig::default() })]
    #[test]
    fn any_text_counts_as_in_tiktoken(text in r"([ \t\r\n\x{A0}\x{2003}]{1,3}|'[sSſlLvetrdM]{1,2}|[a-zA-Z]{1,9}|[0-9²٣]{1,5}|[!-/]{1,3}|.){0,24}") {
        assert_same(&text);
    }
}
