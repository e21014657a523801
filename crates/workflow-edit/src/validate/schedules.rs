//! Rules about schedules. n8n 2.x publishes a workflow whose schedule it cannot start, and never says so.

use croner::parser::{CronParser, Seconds};
use json_view::{clip, pattern};
use n8n_model::node_types::{NodeConfig, Schedule, ScheduleNumber};

use super::{Problem, Severity};

const PRESETS: [&str; 9] =
    ["@yearly", "@monthly", "@weekly", "@daily", "@hourly", "@minutely", "@secondly", "@weekdays", "@weekends"];
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

pub(super) fn problems(trigger: NodeConfig) -> Vec<Problem> {
    let fault = |part: Schedule| match part {
        Schedule::Cron(expression) => {
            let why = cron_fault(&expression)?;
            Some(format!("has the cron expression \"{}\", which {why}", clip(&expression, 80)))
        }
        Schedule::Number(ScheduleNumber { name, value, allowed }) => {
            let (least, most) = (*allowed.start(), *allowed.end());
            let range = if most == u32::MAX { format!("{least} or more") } else { format!("{least} to {most}") };
            (value < least.into() || value > most.into())
                .then(|| format!("has {name} {value}, where n8n takes {range}"))
        }
    };
    let problem = |fault: String| {
        let message = format!("{fault}, so it would never run");
        Problem::new(Severity::Error, "invalidSchedule", Some(trigger.node), &fault, message)
    };
    trigger.schedule().into_iter().filter_map(fault).map(problem).collect()
}

/// Why n8n's scheduler would not run `expression`. It takes less than most cron libraries do.
fn cron_fault(expression: &str) -> Option<String> {
    let lower = expression.to_lowercase();
    if PRESETS.contains(&lower.as_str()) {
        return None;
    }
    let numeric = pattern!("[a-z]{3}").replace_all(&lower, |name: &regex::Captures| {
        let name = name.get_match().as_str();
        let month = MONTHS.iter().position(|month| *month == name).map(|at| at + 1);
        month.or_else(|| WEEKDAYS.iter().position(|day| *day == name)).map_or(name.into(), |number| number.to_string())
    });
    let fields: Vec<&str> = numeric.split_whitespace().collect();
    if !matches!(fields.len(), 5 | 6) {
        return Some(format!("has {} fields, where n8n takes 5, or 6 with seconds first", fields.len()));
    }
    let mut lists = Vec::new();
    let limits = [(0, 59), (0, 59), (0, 23), (1, 31), (1, 12), (0, 7)];
    for (field, (least, most)) in fields.iter().zip(limits.into_iter().skip(6 - fields.len())) {
        let ranges: Option<Vec<String>> = field.split(',').map(|range| plain_range(range, least, most)).collect();
        let Some(ranges) = ranges else {
            return Some(format!(
                "has \"{}\" where n8n takes only *, numbers from {least} to {most}, rising ranges, lists and steps",
                clip(field, 30)
            ));
        };
        lists.push(ranges.join(","));
    }
    let cron = CronParser::builder().seconds(Seconds::Optional).build().parse(&lists.join(" ")).ok()?;
    let start = jiff::civil::DateTime::constant(2000, 1, 1, 0, 0, 0, 0);
    cron.find_next_occurrence(&start, true).is_err().then(|| "names a date that does not exist".into())
}

/// One part of a field's list, with both of its ends written out if it has a step.
fn plain_range(range: &str, least: u32, most: u32) -> Option<String> {
    if range == "*" {
        return Some(range.into());
    }
    let whole = range.replacen('*', &format!("{least}-{most}"), usize::from(range.starts_with('*')));
    let groups = pattern!("^([0-9]+)(?:-([0-9]+))?(?:/([0-9]+))?$").captures(&whole)?;
    let number = |group: usize| groups.get(group).map(|digits| digits.as_str().parse().unwrap_or(u32::MAX));
    let (first, step) = (number(1)?, number(3));
    let last = number(2).unwrap_or(if step.is_some() { most } else { first });
    let is_valid = least <= first && first <= last && last <= most && step != Some(0);
    is_valid.then(|| format!("{first}-{last}/{}", step.unwrap_or(1).min(most)))
}
