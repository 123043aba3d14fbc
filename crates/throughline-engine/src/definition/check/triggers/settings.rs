//! The settings of one trigger.

use std::cell::Cell;
use std::sync::Arc;

use jiff::tz::TimeZone;
use throughline_expr::{CALLBACK_URL, Expr, Read, Template};
use throughline_json::excerpt;
use throughline_protocol::pattern::{Pattern, check_source_name};

use super::{TRIGGER, payload_field};
use crate::config::{Checker, ExprContext, VisibleSteps};
use crate::plan::Variable;
use crate::syntax::reference::Kind;
use crate::syntax::{Fields, Form, Layout, Report, Tree, every, hint_for, optional};
use crate::trigger::{
    Cron, EventFilter, Missed, Overlap, Schedule, Trigger, TriggerKind, TriggerType,
};

fn keys(kind: TriggerType) -> &'static [&'static str] {
    match kind {
        TriggerType::Schedule => &["cron", "timezone", "missed", "overlap", "when", "inputs"],
        TriggerType::Webhook => {
            &["verify", "dedupe", "methods", "charset", "respond", "when", "inputs"]
        }
        TriggerType::Event => &["source", "types", "when", "inputs"],
    }
}

/// What an expression finds under `trigger`.
fn members(kind: TriggerType) -> &'static [&'static str] {
    match kind {
        TriggerType::Schedule => {
            &["name", "fired_at", "scheduled_for", "local_time", "late", "cron", "timezone"]
        }
        TriggerType::Webhook => &["name", "fired_at", "method", "headers", "query", "body"],
        TriggerType::Event => {
            &["name", "fired_at", "id", "source", "type", "subject", "time", "data"]
        }
    }
}

/// The reader of one trigger's settings.
pub struct Settings<'a> {
    pub exprs: ExprContext<'a>,
    pub report: &'a Report,
    kind: TriggerType,
    pub config: Fields<'a>,
    /// Whether an expression so far has shown that the workflow unpacks a `payload=` form.
    keeps_form: Cell<bool>,
}

pub fn trigger(
    checker: &Checker,
    name: Option<&str>,
    trigger: &Fields,
    kind: TriggerType,
    declared: Option<&[Variable]>,
) -> Option<Trigger> {
    let (report, what) = (checker.report, format!("a trigger of type `{kind}`"));
    let empty = trigger.tree.with_map([]);
    let config = trigger.get("config").unwrap_or(&empty);
    let config = Layout::closed(&what, keys(kind)).read(config, report)?;
    let exprs = checker.exprs(VisibleSteps::Everything, true).seeing(&["trigger"]);
    let settings = Settings { exprs, report, kind, config, keeps_form: Cell::default() };
    let kind = match kind {
        TriggerType::Schedule => settings.schedule().map(Box::new).map(TriggerKind::Schedule),
        TriggerType::Webhook => settings.webhook().map(Arc::new).map(TriggerKind::Webhook),
        TriggerType::Event => settings.events(trigger.get("eventType")).map(TriggerKind::Event),
    };
    let when = optional(settings.config.get("when"), |when| settings.expression(when));
    let inputs = settings.inputs(declared);
    let keeps_form = settings.keeps_form.get();
    Some(Trigger { name: name?.to_owned(), kind: kind?, when: when?, inputs: inputs?, keeps_form })
}

/// Reads a disabled trigger's filter, and reports nothing. Returns `None` if its source is invalid,
/// and leaves invalid types out.
pub fn unchecked_filter(checker: &Checker, tree: &Tree) -> Option<EventFilter> {
    let (report, kind, empty) = (&Report::default(), TriggerType::Event, tree.with_map([]));
    let trigger = TRIGGER.read(tree, report)?;
    let config = trigger.get("config").unwrap_or(&empty);
    let config = Layout::closed("a trigger", keys(kind)).read(config, report)?;
    let settings = Settings {
        exprs: checker.exprs(VisibleSteps::Everything, true),
        report,
        kind,
        config,
        keeps_form: Cell::default(),
    };
    let source = settings.source()?;
    let filter = settings.events(trigger.get("eventType"));
    Some(filter.unwrap_or(EventFilter { source, types: Vec::new() }))
}

impl Settings<'_> {
    fn schedule(&self) -> Option<Schedule> {
        let Self { config, report, .. } = self;
        let cron = config.required("cron").and_then(|tree| {
            let line = tree.text(report)?;
            let hint = "write minute, hour, day, month and weekday, as in `30 2 * * *`";
            let refuse = |fault| {
                let message = format!("`{}` is no cron line: {fault}", excerpt(line));
                report.error(&tree.location, message, hint);
            };
            let cron = Cron::parse(line).map_err(refuse).ok()?;
            if cron.has_ambiguous_days() {
                let message = format!(
                    "`{}` fires when its day or its weekday matches, as in POSIX; Vixie cron needs both",
                    excerpt(line)
                );
                let hint = "if either is meant, write a range in place of `*`, as in `1-31/2`; \
                    for both, leave one field `*` and test it in `when`";
                report.warn(&tree.location, message, hint);
            }
            Some(cron)
        });
        let zone = optional(config.get("timezone"), |tree| zone(tree, report));
        let missed = optional(config.get("missed"), |tree| {
            tree.choice(Missed::NAMES, Missed::parse, report)
        });
        let overlap = optional(config.get("overlap"), |tree| {
            tree.choice(Overlap::NAMES, Overlap::parse, report)
        });
        let (zone, missed) = (zone?.unwrap_or(TimeZone::UTC), missed?.unwrap_or_default());
        Some(Schedule { cron: cron?, zone, missed, overlap: overlap?.unwrap_or_default() })
    }

    fn source(&self) -> Option<Option<String>> {
        let Self { config, report, .. } = self;
        optional(config.get("source"), |tree| {
            let name = tree.text(report)?;
            if check_source_name(name).is_err() {
                let message = format!("`{}` is not an entity's name", excerpt(name));
                let hint = "name a source or a workflow of this tenant";
                return report.refuse(&tree.location, message, hint);
            }
            report.refer(&tree.location, Kind::Source, name);
            Some(name.to_owned())
        })
    }

    /// `event_type` is OpenWOP's own key for a single type.
    fn events(&self, event_type: Option<&Tree>) -> Option<EventFilter> {
        let Self { config, report, .. } = self;
        let source = self.source();
        let listed = event_type.filter(|_| config.get("types").is_none());
        let listed = listed.or_else(|| config.required("types"))?;
        if listed.one_or_many().is_empty() {
            let hint = "list a type, or `com.example.*`";
            return report.refuse(&listed.location, "`types` is empty", hint);
        }
        let types = every(listed.one_or_many().iter().map(|tree| {
            let text = tree.text(report)?;
            if text.starts_with("dev.openwop.") && matches!(source, Some(None)) {
                let message = "a run's events are found only under their workflow";
                let hint = "give the workflow's id as `source`";
                return report.refuse(&tree.location, message, hint);
            }
            let refuse =
                |fault| report.error(&tree.location, fault, "list types as they are published");
            Pattern::parse(text).map_err(refuse).ok()
        }));
        Some(EventFilter { source: source?, types: types? })
    }

    pub fn expression(&self, tree: &Tree) -> Option<Expr> {
        let expression = self.exprs.expression(tree)?;
        self.check_reads(tree, &expression.reads());
        Some(expression)
    }

    /// Reads the value of `input`, or else that of all the inputs.
    fn template(&self, tree: &Tree, input: Option<&str>) -> Option<Template> {
        let template = self.exprs.template(tree)?;
        let reads = template.reads();
        self.check_reads(tree, &reads);
        if payload_field::hands_on_form(&reads, input, &self.exprs.checker.reads.borrow()) {
            self.keeps_form.set(true);
        }
        Some(template)
    }

    pub fn check_reads(&self, tree: &Tree, reads: &[Read]) {
        if reads.iter().any(payload_field::reads_field) {
            self.keeps_form.set(true);
        }
        let members = members(self.kind);
        for Read { root, member, .. } in reads {
            match (root.as_str(), member.as_deref()) {
                ("trigger", Some(name)) if !members.contains(&name) => {
                    let hint = self.report.hint_among(name, members.iter().copied());
                    let message = format!("`trigger` has no `{}`", excerpt(name));
                    self.report.error(&tree.location, message, hint);
                }
                ("inputs" | "steps" | "run" | "channels" | CALLBACK_URL, _) => {
                    let message =
                        format!("a trigger cannot see `{root}`, since there is no run yet");
                    self.report.error(&tree.location, message, "read `trigger`");
                }
                _ => {}
            }
        }
    }

    /// A map of templates, or one template that gives the whole map.
    fn inputs(&self, declared: Option<&[Variable]>) -> Option<Template> {
        let (report, declared) = (self.report, declared.unwrap_or_default());
        let given = self.config.filled("inputs");
        if let Some(tree) =
            given.filter(|tree| tree.as_str().is_some_and(|text| text.contains("{{")))
        {
            return self.template(tree, None);
        }
        let members = optional(given, |tree| tree.members(report))?.unwrap_or_default();
        let is_given = |name: &str| members.iter().any(|(given, _)| given == name);
        let mut left_out: Vec<_> = declared.iter().filter(|input| !is_given(&input.name)).collect();
        let templates = every(members.iter().map(|(name, tree)| {
            let template = self.template(tree, Some(name))?;
            let checker = self.exprs.checker;
            let is_unknown =
                checker.inputs.as_ref().is_some_and(|known| !known.contains(name.as_str()));
            if is_unknown && checker.form == Form::Short {
                let meant = report.nearest(name, left_out.iter().map(|input| input.name.as_str()));
                left_out.retain(|input| Some(input.name.as_str()) != meant);
                let hint = hint_for(meant, "declare it under `inputs`");
                let message = format!("there is no input `{}`", excerpt(name));
                report.error(&tree.key_location(), message, hint);
            }
            let input = declared.iter().find(|input| input.name == *name);
            if let Some((input, value)) = input.zip(template.as_constant())
                && !input.kind.admits(value)
            {
                tree.mistyped::<()>(&format!("of type {}", input.kind), "change the value", report);
            }
            Some((name.clone(), template))
        }));
        for input in left_out.iter().filter(|input| input.required && input.default.is_none()) {
            let message =
                format!("this trigger does not give the input `{}`", excerpt(&input.name));
            let hint = "set it under the trigger's `inputs`";
            report.error(&self.config.tree.key_location(), message, hint);
        }
        templates.map(Template::object)
    }
}

fn zone(tree: &Tree, report: &Report) -> Option<TimeZone> {
    let name = tree.text(report)?;
    TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).or_else(|| {
        let zones: Vec<_> = jiff::tz::db().available().map(|zone| zone.to_string()).collect();
        let city = format!("/{}", name.replace(' ', "_").to_lowercase());
        let meant =
            zones.iter().map(String::as_str).find(|zone| zone.to_lowercase().ends_with(&city));
        let meant = meant.or_else(|| report.nearest(name, zones.iter().map(String::as_str)));
        let hint = hint_for(meant, "use a name such as `Europe/Berlin` or `UTC`");
        report.refuse(&tree.location, format!("there is no time zone `{}`", excerpt(name)), hint)
    })
}
