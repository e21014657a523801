//! Settings that n8n takes and then does not store, which must not be reported as saved.

use workflow_edit::{DISCARDED_SETTINGS, Definition};

/// Takes back each change to a setting that n8n is known to discard, and gives a note if there was one.
pub(super) fn without_discarded(edited: &mut Definition, stored: Option<&Definition>) -> Option<String> {
    let mut left_out = Vec::new();
    for key in DISCARDED_SETTINGS {
        let old = stored.and_then(|stored| stored.settings.get(key));
        let Some(new) = edited.settings.get(key).filter(|new| Some(*new) != old) else { continue };
        // The editor writes this default into every export.
        if old.is_some() || new != "separate" {
            left_out.push(key);
        }
        match old {
            Some(old) => edited.settings.insert(key.into(), old.clone()),
            None => edited.settings.shift_remove(key),
        };
    }
    (!left_out.is_empty()).then(|| format!("not saved, as only n8n's editor can set them: {}", left_out.join(", ")))
}

/// A note on the settings of `sent` that n8n did not keep as they were sent.
pub(super) fn not_stored(sent: &Definition, kept: &Definition) -> Option<String> {
    let missing = sent.settings_missing_from(kept);
    (!missing.is_empty())
        .then(|| format!("n8n did not store these settings as they were given: {}", missing.join(", ")))
}
