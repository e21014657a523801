//! The tools for n8n's official samples.

mod get_official_sample;
mod import_official_sample;
mod search_official_samples;

use crate::registry::Entry;

pub(super) fn all() -> Vec<Entry> {
    vec![
        Entry::of::<search_official_samples::SearchOfficialSamples>(),
        Entry::of::<get_official_sample::GetOfficialSample>(),
        Entry::of::<import_official_sample::ImportOfficialSample>(),
    ]
}
