//! HTTP clients for an n8n instance and the template catalogue. It re-exports the models that they answer with.

pub mod client;

pub use n8n_model::*;
