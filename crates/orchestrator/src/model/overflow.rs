//! Notices a prompt that was too long for the model. Ollama drops its start without a word, and only the number of
//! tokens that it says it read gives that away.

use json_view::count_tokens;

/// A lower count is no context's size. Some servers leave out what they had cached, or count nothing.
const SMALLEST_CONTEXT: usize = 1000;
/// Ollama reads its whole context less a token, or half of it and a few more.
const SLACK: usize = 4;

/// A server that takes no more than so many tokens, and the size of the prompt to try next.
#[derive(Clone, Copy)]
pub(super) struct Overflow {
    /// In the model's own tokens.
    pub(super) limit: usize,
    /// In cl100k tokens.
    pub(super) next_size: usize,
}

impl Overflow {
    /// The server takes only `limit` tokens. `earlier` is what the prompt had already been shortened for.
    pub(super) fn new(limit: usize, earlier: Option<Self>) -> Self {
        // The model may count more tokens than we do, and needs room to answer.
        let next_size = earlier.map_or(limit / 4 * 3, |earlier| earlier.next_size.min(limit) / 2);
        Self { limit, next_size }
    }

    pub(super) fn advice(self) -> String {
        format!(
            "takes only {} tokens, too few for this step; give it a larger context (for Ollama, with OLLAMA_CONTEXT_LENGTH)",
            self.limit
        )
    }
}

/// Whether a server that says it `read` so many tokens left out a part of `prompt`.
pub(super) fn was_cut(prompt: &str, read: usize, earlier: Option<Overflow>) -> bool {
    // Every prompt that is cut is cut to the same size.
    if read < SMALLEST_CONTEXT || earlier.is_some_and(|earlier| read < earlier.limit.saturating_sub(SLACK)) {
        return false;
    }
    // Contexts are mostly powers of two, so this shows even a cut too small for the estimate below.
    let fills_a_context = ((read - SLACK)..=read.saturating_add(1)).any(usize::is_power_of_two);
    if fills_a_context {
        return read / 3 <= count_tokens(prompt);
    }
    read < fewest_tokens(prompt)
}

/// The fewest tokens that a model can be expected to make of `text`. Tokenizers differ most outside of ASCII.
fn fewest_tokens(text: &str) -> usize {
    let ascii: String = text.chars().filter(char::is_ascii).collect();
    let others = text.chars().count() - ascii.len();
    count_tokens(&ascii) * 2 / 3 + others / 5
}
