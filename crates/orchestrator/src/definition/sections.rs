//! Splits a step's file at its two marker lines. No other heading ends a section.

use json_view::pattern;

use super::files::Expanded;
use super::index::{is_within, quoted_blocks};
use super::{DefinitionError, Step};

const MARKERS: [&str; 2] = ["# Orchestrator Guidance", "# Client Instructions"];

pub(super) fn step(name: String, path: &str, file: &Expanded) -> Result<Step, DefinitionError> {
    let text = file.text.as_str();
    let is = |line: &str, marker: &str| line.trim().eq_ignore_ascii_case(marker);
    let mut lines: Vec<_> =
        pattern!(r"(?mi)^[ \t]*# (?:Orchestrator Guidance|Client Instructions)[ \t]*$").find_iter(text).collect();
    // A marker in a code block is an example, unless the file needs it, as when a fence is never closed.
    let quoted = quoted_blocks(text);
    let plain: Vec<_> = lines.iter().copied().filter(|line| !is_within(&quoted, line.start())).collect();
    if MARKERS.iter().all(|marker| plain.iter().any(|line| is(line.as_str(), marker))) {
        lines = plain;
    }
    let between =
        |start: usize, end: Option<usize>| text.get(start..end.unwrap_or(text.len())).unwrap_or_default().trim();
    let [guidance, instructions] = MARKERS.map(|marker| {
        let Some((at, line)) = lines.iter().enumerate().rfind(|(_, line)| is(line.as_str(), marker)) else {
            let near = text.to_ascii_lowercase().find(&marker.trim_start_matches("# ").to_ascii_lowercase());
            return Err(file.fault(near.unwrap_or(0), format!("it needs a line that is exactly \"{marker}\"")));
        };
        match between(line.end(), lines.get(at + 1).map(|next| next.start())) {
            "" => Err(file.fault(line.start(), format!("the section \"{marker}\" is empty"))),
            section => Ok(section.to_owned()),
        }
    });
    Ok(Step {
        name,
        file: std::path::Path::new(path).file_stem().unwrap_or_default().to_string_lossy().into(),
        goal: between(0, lines.first().map(|line| line.start())).into(),
        guidance: guidance?,
        instructions: instructions?,
        repeated_marker: MARKERS
            .into_iter()
            .find(|marker| lines.iter().filter(|line| is(line.as_str(), marker)).count() > 1),
    })
}
