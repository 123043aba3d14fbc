//! Finds the word that a person probably meant.

/// The candidate that `word` most nearly spells, ignoring case, `-` and `_`.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance is quadratic, and no name is longer than this.
    const MAX_LENGTH: usize = 256;
    if word.len() > MAX_LENGTH {
        return None;
    }
    let normalized = |text: &str| text.to_lowercase().replace(['-', '_'], "");
    let word = normalized(word);
    let tolerance = (word.chars().count() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .map(|candidate| (normalized(candidate), candidate))
        .filter(|(spelling, _)| spelling.len().abs_diff(word.len()) <= tolerance)
        .map(|(spelling, candidate)| (strsim::osa_distance(&word, &spelling), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// An ending for a message: "; did you mean `x`?", or nothing if no candidate is near.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, candidates).map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_slips_and_other_spellings() {
        let words = ["http", "approval", "required_if"];
        assert_eq!(nearest("htpp", words), Some("http"));
        assert_eq!(nearest("aprovall", words), Some("approval"));
        assert_eq!(nearest("requiredIf", words), Some("required_if"));
        assert_eq!(nearest("email", words), None);
    }
}
