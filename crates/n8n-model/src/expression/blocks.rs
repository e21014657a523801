//! Finds the code in a template, as n8n does: from `{{` to the first `}}`, whatever stands between.

use std::ops::Range;

/// One `{{ }}` of a template.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    /// Its place, with the braces.
    pub whole: Range<usize>,
    /// The place of its code.
    pub code: Range<usize>,
}

/// The blocks of `template`. One that is never closed reaches to the end.
pub fn blocks(template: &str) -> impl Iterator<Item = Block> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let open = unescaped(template, from, "{{")?;
        let close = unescaped(template, open + 2, "}}");
        from = close.map_or(template.len(), |close| close + 2);
        Some(Block { whole: open..from, code: open + 2..close.unwrap_or(template.len()) })
    })
}

/// The first `braces` from `from` on that no backslash escapes.
fn unescaped(template: &str, from: usize, braces: &str) -> Option<usize> {
    let rest = template.get(from..)?;
    let is_escaped = |at: usize| {
        let backslashes = rest.get(..at).unwrap_or_default().bytes().rev().take_while(|byte| *byte == b'\\');
        backslashes.count() % 2 == 1
    };
    rest.match_indices(braces).map(|(at, _)| at).find(|at| !is_escaped(*at)).map(|at| from + at)
}

/// `template` with what `replacement` gives for each block's code in place of that block.
pub fn with_blocks_replaced(template: &str, mut replacement: impl FnMut(&str) -> String) -> String {
    let (mut replaced, mut from) = (String::new(), 0);
    for block in blocks(template) {
        replaced += template.get(from..block.whole.start).unwrap_or_default();
        replaced += &replacement(template.get(block.code).unwrap_or_default());
        from = block.whole.end;
    }
    replaced + template.get(from..).unwrap_or_default()
}
