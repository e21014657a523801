//! The column of secrets in CSV, and in a table of Markdown.

use std::ops::Range;

use super::Found;
use crate::pattern;
use crate::redact::Secrecy;
use crate::redact::siblings::header_columns;
use crate::redact::values::is_placeholder;

/// An export may have a title above its header.
const HEADER_WITHIN_LINES: usize = 5;
const LONGEST_HEADER: usize = 8192;

pub(super) fn find(text: &str, found: &mut Vec<Found>) {
    let mut start = 0;
    for line in text.split_inclusive('\n').take(HEADER_WITHIN_LINES) {
        start += line.len();
        if let Some(table) = Table::under(line).filter(|_| start < text.len()) {
            return table.find_in_rows(text, start, found);
        }
    }
}

struct Table {
    delimiter: u8,
    width: usize,
    secret_columns: u128,
}

impl Table {
    fn under(header: &str) -> Option<Self> {
        // A list of names in a program is indented, or has brackets and operators.
        if header.len() > LONGEST_HEADER || pattern!(r"^\s|[=(){}<>]").is_match(header) {
            return None;
        }
        let delimiter = [b',', b';', b'\t', b'|']
            .into_iter()
            .max_by_key(|sign| header.bytes().filter(|byte| byte == sign).count())?;
        let (cells, _) = row(header, 0, delimiter);
        let names: Vec<&str> = cells.into_iter().filter_map(|cell| header.get(cell)).collect();
        let is_header = names.len() > 1 && names.iter().all(|name| name.split(' ').count() <= 4);
        let secret_columns = header_columns(&names);
        (is_header && secret_columns != 0).then_some(Self { delimiter, width: names.len(), secret_columns })
    }

    fn find_in_rows(&self, text: &str, mut at: usize, found: &mut Vec<Found>) {
        while at < text.len() {
            let cells;
            (cells, at) = row(text, at, self.delimiter);
            // A line of another width is prose below the table, unless a cell holds the delimiter unquoted.
            if cells.len() < self.width {
                continue;
            }
            let extra = cells.len() - self.width;
            for column in (0..self.width.min(128)).filter(|column| (self.secret_columns >> column) & 1 == 1) {
                let Some((first, last)) = cells.get(column).zip(cells.get(column + extra)) else { continue };
                let value = text.get(first.start..last.end).unwrap_or_default();
                if Secrecy::Always.covers_text(value)
                    && !is_placeholder(value)
                    && !value.trim_matches(['-', ':']).is_empty()
                {
                    found.push(Found::from(first.start..last.end));
                }
            }
        }
    }
}

/// The places of the cells in the row that starts at `at`, without their quotes, and where the next row starts.
fn row(text: &str, mut at: usize, delimiter: u8) -> (Vec<Range<usize>>, usize) {
    let (bytes, mut cells) = (text.as_bytes(), Vec::new());
    let (mut start, mut is_quoted) = (at, false);
    loop {
        let byte = bytes.get(at).copied();
        if byte == Some(b'"') && (is_quoted || bytes.get(start) == Some(&b'"')) {
            is_quoted = !is_quoted;
        }
        if byte.is_none() || (!is_quoted && (byte == Some(delimiter) || byte == Some(b'\n'))) {
            let cell = text.get(start..at).unwrap_or_default();
            let is_padding = |letter: char| matches!(letter, ' ' | '"' | '\r' | '\u{feff}');
            let first = at - cell.trim_start_matches(is_padding).len();
            cells.push(first..first + cell.trim_matches(is_padding).len());
            if byte != Some(delimiter) {
                return (cells, at + 1);
            }
            start = at + 1;
        }
        at += 1;
    }
}
