//! How the nodes that start executions are themselves started.

use std::ops::RangeInclusive;

use json_view::Raw;

use super::{NodeConfig, Role, Type};

/// A part of a trigger's schedule that n8n can refuse when it starts the trigger.
#[derive(Debug, Clone, PartialEq)]
pub enum Schedule {
    /// A cron expression.
    Cron(String),
    /// A number in one of the editor's own rules.
    Number(ScheduleNumber),
}

/// An interval, hour, minute or day of a schedule.
#[derive(Debug, Clone, PartialEq)]
pub struct ScheduleNumber {
    /// The parameter.
    pub name: &'static str,
    /// What it is set to.
    pub value: f64,
    /// What n8n takes.
    pub allowed: RangeInclusive<u32>,
}

impl NodeConfig<'_> {
    /// Whether it can answer a webhook's caller with a status of its own choosing.
    pub fn sets_webhook_status(self) -> bool {
        let has_own_code = !self.parameters.get("responseCode").is_null()
            || !self.parameters.get("options").get("responseCode").is_null();
        self.node_type() == Type::Core("respondToWebhook") || (self.node.role() == Role::Webhook && has_own_code)
    }

    /// Whether publishing has to start something for it: a timer, a poller, a listener or a webhook.
    pub fn is_started_by_publishing(self) -> bool {
        let only_waits = matches!(
            self.node_type(),
            Type::Core("errorTrigger" | "executeWorkflowTrigger" | "manualTrigger" | "start")
        );
        self.node.is_trigger() && !self.node.disabled && !only_waits
    }

    /// The parts of its schedule, apart from those that an expression makes.
    pub fn schedule(self) -> Vec<Schedule> {
        let mut parts = Vec::new();
        if self.node_type() == Type::Core("scheduleTrigger") {
            for rule in self.parameters.get("rule").get("interval").elements() {
                parts.extend(self.parts_of_rule(rule));
            }
        } else if self.node.is_trigger() {
            // Every poller has the first, and the retired Cron node the second.
            let rules = ["pollTimes", "triggerTimes"].map(|key| self.parameters.get(key).get("item"));
            let custom = rules.into_iter().flat_map(Raw::elements).filter(|rule| rule.field_text("mode") == "custom");
            parts.extend(custom.filter_map(|rule| cron(&rule.get("cronExpression").text()?)));
        }
        parts
    }

    fn parts_of_rule(self, rule: Raw) -> Vec<Schedule> {
        // Older versions take any interval that makes a cron expression.
        let up_to = |most: u32| if self.node.type_version >= 1.3 { 1..=most } else { 1..=u32::MAX };
        let (minute, hour) = (("triggerAtMinute", 0..=59), ("triggerAtHour", 0..=23));
        let numbers = match rule.field_text("field").as_str() {
            "cronExpression" => return Vec::from_iter(cron(&rule.field_text("expression"))),
            "seconds" => vec![("secondsInterval", up_to(59))],
            "minutes" => vec![("minutesInterval", up_to(59))],
            "hours" => vec![("hoursInterval", up_to(23)), minute],
            "" | "days" => vec![("daysInterval", up_to(31)), hour, minute],
            "weeks" => vec![hour, minute],
            "months" => vec![("monthsInterval", 1..=u32::MAX), ("triggerAtDayOfMonth", 1..=31), hour, minute],
            _ => Vec::new(),
        };
        let part = |(name, allowed)| {
            let value = rule.get(name).scalar()?.parse().ok()?;
            Some(Schedule::Number(ScheduleNumber { name, value, allowed }))
        };
        numbers.into_iter().filter_map(part).collect()
    }
}

fn cron(written: &str) -> Option<Schedule> {
    let is_computed = written.starts_with('=') && written.contains("{{");
    (!is_computed).then(|| Schedule::Cron(written.strip_prefix('=').unwrap_or(written).to_owned()))
}
