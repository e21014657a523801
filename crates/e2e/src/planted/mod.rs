//! The healthy workflows of `fixtures/planted/`, and running one on real n8n with its own services and database.

mod model;
mod scenario;
mod services;
mod stage;

pub use scenario::{Route, Scenario};
pub use stage::{Outcome, Stage};
