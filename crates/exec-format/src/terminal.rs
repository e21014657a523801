//! The reports as text for a person at a terminal.

use json_view::{Budget, Excerpt, Kind, Limits, Shown, clip};
use n8n_model::{NodeRuns, Request, Status};
use unicode_width::UnicodeWidthStr;

use crate::node::settings;
use crate::summary::Report;
use crate::words::{duration, plural};
use crate::{Case, ErrorDetail, Failure, Finding, Items, NodeQuery, NodeRow, Origin, QueryError, Severity};

const BAR_CELLS: i64 = 20;
const NAME_CHARS: usize = 40;
const LIMITS: Limits = Limits::new(600, 5, 40, 6);

/// `text` with its control characters written out, so that data cannot move the cursor or recolour a terminal.
pub fn printable(text: &str) -> String {
    let is_control =
        |letter: char| letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|letter| if is_control(letter) { letter.escape_default().to_string() } else { letter.to_string() })
        .collect()
}

/// Lines of text, in colour or not. Everything passes through [`printable`].
struct Screen {
    text: String,
    is_coloured: bool,
}

#[derive(Clone, Copy)]
enum Style {
    Plain,
    Bold = 1,
    Dim = 2,
    Red = 31,
    Yellow = 33,
}

impl Screen {
    fn line(&mut self, style: Style, text: &str) {
        let text = printable(text.trim_end());
        self.text += &match style {
            Style::Plain => text,
            _ if !self.is_coloured => text,
            _ => format!("\x1b[{}m{text}\x1b[0m", style as u8),
        };
        self.text.push('\n');
    }

    fn heading(&mut self, style: Style, text: &str) {
        self.text.push('\n');
        self.line(style, text);
    }

    fn fact(&mut self, label: &str, value: Option<impl std::fmt::Display>) {
        if let Some(value) = value {
            self.line(Style::Plain, &format!("  {label:<12} {value}"));
        }
    }

    /// A text of any number of lines.
    fn long_fact(&mut self, label: &str, text: Option<&str>, chars: usize) {
        for (at, line) in clip(text.unwrap_or_default(), chars).lines().enumerate() {
            self.fact(if at == 0 { label } else { "" }, Some(line.replace('\t', "  ")));
        }
    }

    /// An object's entries, one a line.
    fn facts(&mut self, object: &Excerpt, limits: Limits) {
        for (key, value) in object.entries().take(limits.keys) {
            if value.kind() == Kind::String {
                self.long_fact(&clip(&key, NAME_CHARS), Some(value.scalar()), limits.chars);
            } else {
                self.fact(&clip(&key, NAME_CHARS), Some(value.show(limits).json()));
            }
        }
        if object.child_count() > limits.keys {
            self.line(Style::Dim, &format!("  and {} more", object.child_count() - limits.keys));
        }
    }

    fn error(&mut self, error: &ErrorDetail) {
        self.long_fact("message", error.message.as_deref(), LIMITS.chars);
        self.long_fact("description", error.description.as_deref(), LIMITS.chars);
        self.fact("httpCode", error.http_status.map(|status| status.to_string()).or(error.system_code.clone()));
        let request = error.request.as_ref().map(|Request { method, url }| format!("{method} {url}"));
        self.long_fact("request", request.as_deref(), LIMITS.chars);
        self.long_fact("response", error.response.as_deref(), LIMITS.chars);
        self.fact("lineNumber", error.line.as_ref().map(|line| line.number));
        self.long_fact("line", error.line.as_ref().map(|line| line.code.as_str()), LIMITS.chars);
    }

    /// `error` is that of the deepest cause.
    fn failure(&mut self, title: &str, failure: &Failure, error: &Excerpt) {
        let run = failure.run_index.map(|index| format!(", run {index}")).unwrap_or_default();
        let place = failure
            .execution_id
            .as_ref()
            .zip(failure.workflow_name.as_ref())
            .map(|(id, name)| format!(", in execution {id} of {name}"));
        self.heading(
            Style::Red,
            &format!(
                "{title} {}{run}{}",
                failure.node_name.as_deref().unwrap_or("the workflow"),
                place.unwrap_or_default()
            ),
        );
        if failure.cause.is_none() {
            self.facts(error, LIMITS);
        }
        self.fact("tries", failure.tries);
        let from = failure.input_from.as_ref().map(|name| format!(", from {name}")).unwrap_or_default();
        self.fact("input item", failure.item_index.map(|index| format!("{index}{from}")));
        self.fact("inferred", failure.inferred.as_ref());
        self.fact("its data", failure.input_item.as_ref().map(Shown::json));
        self.fact("it reads", failure.reads.as_ref().map(Shown::json));
        let repeats = failure.repeats;
        let done = [
            repeats.passes_before.map(|passes| {
                format!(
                    "{} with {}",
                    plural(passes, "earlier pass"),
                    plural(repeats.items_in_passes_before.unwrap_or(0), "item")
                )
            }),
            repeats.items_before.map(|items| format!("{} before it", plural(items, "item"))),
            repeats.later_items_sent.map(|items| format!("{} sent after it", plural(items, "item"))),
        ];
        self.fact(
            "already done",
            Some(done.into_iter().flatten().collect::<Vec<_>>().join(", ")).filter(|done| !done.is_empty()),
        );
        self.fact("executions", failure.chain.as_ref().map(|chain| chain.join(" > ")));
        self.fact("not followed", failure.not_followed.as_ref());
        self.fact("edited", failure.edited_since.filter(|edited| *edited).map(|_| "this node has been changed since"));
        self.fact("edited", failure.workflow_saved_since.map(|_| "the workflow has been saved since"));
        if let Some(cause) = &failure.cause {
            self.failure("Caused by", cause, error);
        }
    }

    fn origin(&mut self, origin: &Origin) {
        self.heading(Style::Yellow, &origin.sentence);
        self.fact("execution", origin.execution_id.as_ref());
        self.fact("expression", origin.expression.as_ref());
        self.fact("inferred", origin.inferred.as_ref());
        self.fact(
            "also in item",
            origin.shared_with.as_ref().map(|other| format!("{}: {}", other.item_index, other.input_item.json())),
        );
    }

    fn finding(&mut self, finding: &Finding) {
        match finding.severity {
            Severity::Problem => self.heading(Style::Yellow, &finding.sentence()),
            Severity::Note => self.heading(Style::Dim, &format!("Note: {}", finding.sentence())),
        }
    }

    fn items(&mut self, title: &str, items: &Items) {
        let from = items.from.as_ref().map(|name| format!(" from {name}")).unwrap_or_default();
        let branch = if items.branches.len() > 1 {
            format!(" on branch {} of {:?}", items.branch, items.branches)
        } else {
            String::new()
        };
        self.heading(Style::Bold, &format!("{title}: {}{from}{branch}", plural(items.total, "item")));
        items
            .items
            .iter()
            .zip(items.offset..)
            .for_each(|(item, index)| self.line(Style::Plain, &format!("  {index:>5}  {}", item.json())));
        if items.items.len() < items.total {
            self.line(Style::Dim, &format!("  and {} more", items.total - items.items.len()));
        }
    }
}

impl Case {
    /// The summary and diagnosis for a terminal: every node with its counts and a time bar, then the failure.
    pub fn summary_text(&self, is_coloured: bool) -> String {
        let (report, mut screen) = (Report::of(self), Screen { text: String::new(), is_coloured });
        let head = &report.head;
        screen.line(Style::Bold, &report.message);
        let link = |label: &str, id: &Option<String>| id.as_ref().map(|id| format!("{label} {id}"));
        let facts = [
            Some(format!(
                "Execution {} of {}",
                head.id,
                if head.workflow_name.is_empty() { &head.workflow_id } else { &head.workflow_name }
            )),
            Some(format!("{} ({})", head.status, head.mode)),
            head.started_at.clone(),
            head.duration.map(duration),
            link("called by", &head.parent_id),
            link("retry of", &head.retry_of),
            link("retried with success as", &head.retry_success_id),
        ];
        screen.line(Style::Dim, &facts.into_iter().flatten().collect::<Vec<_>>().join(" · "));
        if !report.rows.is_empty() {
            screen.fact("no items", head.data_missing.as_ref());
            screen.text.push('\n');
        }

        let nodes: Vec<NodeRuns> = self.reader().executed().collect();
        let longest = nodes.iter().map(|node| node.millis()).max().unwrap_or(0).max(1);
        let cells: Vec<[String; 3]> = report
            .rows
            .iter()
            .map(|row| {
                [clip(&row.node_name, NAME_CHARS).into(), row.node_type.clone(), counts(row)]
                    .map(|cell: String| printable(&cell))
            })
            .collect();
        let widths = [0, 1, 2]
            .map(|column| cells.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0));
        for (node, cells) in nodes.iter().zip(&cells) {
            let millis = node.millis();
            let has_finding = report.findings.iter().any(|finding| {
                finding.is_problem() && finding.execution_id.is_none() && finding.node_name == node.name
            });
            let (mark, style) = match node.status() {
                Some(Status::Error | Status::Crashed) => ('✗', Style::Red),
                Some(Status::Success) if has_finding => ('!', Style::Yellow),
                Some(Status::Success) => ('✓', Style::Plain),
                _ => ('…', Style::Yellow),
            };
            let columns: String = cells
                .iter()
                .zip(widths)
                .map(|(cell, width)| format!("{cell}{}  ", " ".repeat(width - cell.width())))
                .collect();
            let bar = "█".repeat(usize::try_from((millis * BAR_CELLS + longest / 2) / longest).unwrap_or(0));
            screen.line(style, &format!("  {mark} {columns}{:>8} {bar}", duration(millis)));
        }
        if !report.not_reached.is_empty() {
            screen.line(Style::Dim, &format!("    not reached: {}", report.not_reached.join(", ")));
        }
        let recorded = report.cause.as_ref().filter(|cause| cause.surface.is_recorded());
        if let Some((cause, failure)) = recorded.zip(report.failure(LIMITS, LIMITS)) {
            screen.failure("Failed at", &failure, &cause.root().error.excerpt());
            failure.origin.iter().for_each(|origin| screen.origin(origin));
        }
        for finding in &report.findings {
            screen.finding(finding);
            screen.fact("expression", finding.expression.as_ref());
            finding.error_detail.iter().for_each(|error| screen.error(error));
            screen.fact("input items", finding.item_indexes.as_ref().map(|indexes| format!("{indexes:?}")));
            screen.fact("there are", finding.existing_fields.as_ref().map(|fields| fields.join(", ")));
            screen.fact("executions", finding.chain.as_ref().map(|chain| chain.join(" > ")));
        }
        screen.text
    }

    /// One run of one node for a terminal.
    pub fn node_text(&self, query: &NodeQuery, budget: Budget, is_coloured: bool) -> Result<String, QueryError> {
        let (reply, mut screen) = (self.node(query, budget)?, Screen { text: String::new(), is_coloured });
        let detail = reply.data;
        screen.line(Style::Bold, &reply.message);
        let facts =
            [Some(detail.node_type), Some(detail.status), detail.start_time, detail.execution_time.map(duration)];
        screen.line(Style::Dim, &facts.into_iter().flatten().collect::<Vec<_>>().join(" · "));
        let parts = self.parts(query)?;
        for (title, style, object) in [
            ("Error", Style::Red, parts.failed.as_ref().map(|failed| failed.error.excerpt())),
            ("Parameters", Style::Bold, Some(parts.node.parameters().into())),
            ("Settings", Style::Bold, settings(parts.node)),
        ] {
            if let Some(object) = object.filter(|object| object.child_count() > 0 && query.side.is_none()) {
                screen.heading(style, title);
                screen.facts(&object, Limits { keys: LIMITS.keys, ..Limits::whole(budget.bytes() / 4) });
            }
        }
        detail.findings.iter().for_each(|finding| screen.finding(finding));
        if let Some(turns) = &detail.turns {
            screen.heading(
                Style::Bold,
                &format!(
                    "Turns{}",
                    detail.model_tokens.map(|tokens| format!(", {tokens} model tokens")).unwrap_or_default()
                ),
            );
            turns.iter().for_each(|turn| screen.line(Style::Plain, &format!("  {}", turn.json())));
        }
        [("Input", &detail.input), ("Output", &detail.output)]
            .into_iter()
            .filter_map(|(title, items)| Some((title, items.as_ref()?)))
            .for_each(|(title, items)| screen.items(title, items));
        Ok(screen.text)
    }
}

fn counts(row: &NodeRow) -> String {
    let parts = [
        row.items.map(|items| plural(items, "item")),
        row.branches.as_ref().map(|branches| format!("{branches:?}")),
        row.dropped.map(|dropped| format!("({dropped} dropped)")),
        row.runs.map(|runs| format!("in {runs} runs")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
