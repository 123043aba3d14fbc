//! The order of texts, for `localeCompare`.

use icu_collator::options::{CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::CollationNumericOrdering;
use icu_collator::{Collator, CollatorPreferences};
use icu_locale_core::Locale;
use rquickjs::{Ctx, Exception, Function};

/// Takes a locale and the options `sensitivity` and `numeric` of `Intl.Collator`, and gives a
/// function that compares two texts.
pub(super) fn comparator<'js>(
    ctx: Ctx<'js>,
    locale: String,
    sensitivity: String,
    numeric: Option<bool>,
) -> rquickjs::Result<Function<'js>> {
    let unknown =
        |what| Exception::throw_range(&ctx, &format!("localeCompare does not know this {what}"));
    let locale: Locale = locale.parse().map_err(|_| unknown("locale"))?;
    let mut preferences = CollatorPreferences::from(&locale);
    if let Some(numeric) = numeric {
        use CollationNumericOrdering::{False, True};
        preferences.numeric_ordering = Some(if numeric { True } else { False });
    }
    let mut options = CollatorOptions::default();
    (options.strength, options.case_level) = match sensitivity.as_str() {
        "base" => (Some(Strength::Primary), None),
        "case" => (Some(Strength::Primary), Some(CaseLevel::On)),
        "accent" => (Some(Strength::Secondary), None),
        "variant" => (Some(Strength::Tertiary), None),
        _ => return Err(unknown("sensitivity")),
    };
    let collator = Collator::try_new(preferences, options).map_err(|_| unknown("locale"))?;
    Function::new(ctx, move |one: String, other: String| collator.compare(&one, &other) as i32)
}
