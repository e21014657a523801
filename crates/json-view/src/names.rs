//! Finds the real names that a mistyped one was probably meant to be.

/// Up to three of `names` that resemble `wanted`, the closest first.
pub fn closest<S: AsRef<str>>(wanted: &str, names: impl IntoIterator<Item = S>) -> Vec<S> {
    let fold = |name: &str| name.trim().chars().take(100).collect::<String>().to_lowercase();
    let wanted = fold(wanted);
    let score = |name: &str| {
        let name = fold(name);
        let is_part = wanted.len().min(name.len()) > 2 && (name.contains(&wanted) || wanted.contains(&name));
        strsim::normalized_damerau_levenshtein(&wanted, &name) + if is_part { 0.5 } else { 0.0 }
    };
    let mut scored: Vec<_> = names.into_iter().map(|name| (score(name.as_ref()), name)).collect();
    scored.retain(|(score, _)| *score >= 0.5);
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(3).map(|(_, name)| name).collect()
}

/// The end of an error about `wanted`: the closest of `names`, or the first few where none is close.
pub fn did_you_mean<S: AsRef<str>>(wanted: &str, names: impl IntoIterator<Item = S>) -> String {
    let names: Vec<S> = names.into_iter().collect();
    let quote = |name: &S| format!("\"{}\"", crate::clip(name.as_ref(), 100));
    let near: Vec<_> = closest(wanted, &names).into_iter().map(quote).collect();
    let first: Vec<_> = names.iter().take(10).map(quote).collect();
    match (near.is_empty(), names.len() - first.len()) {
        (false, _) => format!("did you mean {}?", near.join(" or ")),
        _ if first.is_empty() => "there are none".into(),
        (_, 0) => format!("there are {}", first.join(", ")),
        (_, more) => format!("there are {} and {more} more", first.join(", ")),
    }
}
