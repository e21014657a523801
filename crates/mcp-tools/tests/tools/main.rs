//! The tools as an agent sees them, on recorded and generated executions.
#![cfg(test)]

mod arguments;
#[path = "../../../e2e/src/lab/catalogue.rs"]
mod catalogue;
mod client;
mod copies;
mod culprits;
mod diagnosis;
mod faults;
mod freshness;
mod generated;
mod investigation;
mod listing;
mod nodes;
mod samples;
mod secrets;
mod support;
mod workflows;
