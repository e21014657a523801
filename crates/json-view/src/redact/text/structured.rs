//! Secrets that stand apart from their name in XML, HTML, YAML and SQL.

use std::ops::Range;

use super::Found;
use super::code::is_variable;
use crate::redact::Secrecy;
use crate::redact::siblings::header_columns;
use crate::redact::values::is_placeholder;
use crate::{Regex, pattern};

/// In each match, the first group that takes part is a name, and the second its value.
const IN_MARKUP: &str = r#"(?x)
      <(?:[A-Za-z0-9_]+:)?([A-Za-z0-9_-]+) (?:\s[^<>]*[^<>/])?> \s* <!\[CDATA\[ (.*?) \]\]>
    | <(?:[A-Za-z0-9_]+:)?([A-Za-z0-9_-]+) \s[^<>]*[^<>/]> ([^<>]+) </
    | \s(?:name|key|type)=["']([A-Za-z0-9_.:-]+)["'] (?:\s+[A-Za-z0-9_-]+=["'][^"'<>]*["'])*? \s+value=["']([^"'<>]+)["']"#;
const IN_YAML: &str = r#"(?xm)
      name:\ *["']?([A-Za-z0-9_.-]+)["']? \ *\r?\n \ *value:\ *["']? ([^\r\n]*[^\s"'])
    | ([A-Za-z0-9_.-]+): \ *[|>][+-]? \ *\r?\n \ + ([^\r\n]*\S)"#;

pub(super) fn find(text: &str, found: &mut Vec<Found>) {
    let mut add = |place: Range<usize>, secrecy: Secrecy| {
        let value = text.get(place.clone()).unwrap_or_default();
        if secrecy.covers_text(value) && !is_placeholder(value) && !is_variable(value) {
            found.push(place.into());
        }
    };
    if text.contains('<') {
        pairs(pattern!(IN_MARKUP), text, &mut add);
    }
    if text.contains("<tr") {
        html_tables(text, &mut add);
    }
    if text.contains('\n') && text.contains(':') {
        pairs(pattern!(IN_YAML), text, &mut add);
        yaml_lists(text, &mut add);
    }
    if text.contains("VALUES") || text.contains("values") {
        inserts(text, &mut add);
    }
}

fn pairs(forms: &Regex, text: &str, add: &mut impl FnMut(Range<usize>, Secrecy)) {
    for groups in forms.captures_iter(text) {
        let mut parts = groups.iter().skip(1).flatten();
        if let Some((name, value)) = parts.next().zip(parts.next()) {
            add(value.range(), Secrecy::of_key(name.as_str()));
        }
    }
}

fn yaml_lists(text: &str, add: &mut impl FnMut(Range<usize>, Secrecy)) {
    for list in pattern!(r"([A-Za-z0-9_.-]+): *((?:\r?\n *- +[^\s:]+ *)+)").captures_iter(text) {
        let Some((name, entries)) = list.get(1).zip(list.get(2)) else { continue };
        // A list under `secrets` often holds only their names.
        let secrecy = Secrecy::of_key(name.as_str()).min(Secrecy::UnlessWords);
        for entry in pattern!(r#"[^\s"'-][^\s"']*"#).find_iter(entries.as_str()) {
            add(entries.start() + entry.start()..entries.start() + entry.end(), secrecy);
        }
    }
}

fn html_tables(text: &str, add: &mut impl FnMut(Range<usize>, Secrecy)) {
    let mut secret_columns = 0;
    for row in pattern!(r"(?s)<tr[ >].*?</tr>|</table>").find_iter(text) {
        let cells = pattern!(r"<t[hd][^<>]*>\s*(?:<[a-z]+[^<>]*>\s*)*?([^<>]*?)\s*</").captures_iter(row.as_str());
        let cells: Vec<regex::Match> = cells.filter_map(|cell| cell.get(1)).collect();
        if cells.is_empty() || (secret_columns == 0 && row.as_str().contains("<th")) {
            secret_columns = header_columns(&Vec::from_iter(cells.iter().map(regex::Match::as_str)));
        } else {
            in_columns(&cells, secret_columns, row.start(), add);
        }
    }
}

fn inserts(text: &str, add: &mut impl FnMut(Range<usize>, Secrecy)) {
    let statement = pattern!(r"\(([^()']+)\)\s*(?:VALUES|values)((?:\s*,?\s*\((?:'[^']*'|[^()']|\(\))*\))+)");
    for insert in statement.captures_iter(text) {
        let Some((names, rows)) = insert.get(1).zip(insert.get(2)) else { continue };
        let names: Vec<&str> = names.as_str().split(',').map(str::trim).collect();
        let secret_columns = header_columns(&names);
        let values = pattern!(r"'((?:[^']|'')*)'|[^\s,()'][^,()']*()").captures_iter(rows.as_str());
        let values: Vec<regex::Match> = values.filter_map(|value| value.get(1).or(value.get(2))).collect();
        values.chunks(names.len()).for_each(|row| in_columns(row, secret_columns, rows.start(), add));
    }
}

/// `cells` were found in the part of the text that begins at `start`.
fn in_columns(cells: &[regex::Match], secret_columns: u128, start: usize, add: &mut impl FnMut(Range<usize>, Secrecy)) {
    for (_, cell) in cells.iter().take(128).enumerate().filter(|(column, _)| (secret_columns >> column) & 1 == 1) {
        add(start + cell.start()..start + cell.end(), Secrecy::Always);
    }
}
