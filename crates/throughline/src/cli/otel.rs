//! OpenTelemetry's standard variables. Some hold credentials, so no error repeats a value.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use throughline_platform::egress::{GuardedClient, Policy};
use throughline_platform::telemetry::{Collector, Exporter, Sampler, Telemetry};

use crate::host::web_url;

/// A variable's name, and its value.
type Setting = (String, String);

pub fn start() -> Result<(Option<Exporter>, Arc<Telemetry>)> {
    let Some(collector) = collector()? else { return Ok((None, Arc::default())) };
    // The operator chose this URL, so it may be private. Only the exporter uses this client, so steps
    // gain no access.
    let anywhere = Policy::new(vec!["0.0.0.0/0".parse()?, "::/0".parse()?]);
    let (exporter, telemetry) = Exporter::start(collector, GuardedClient::new(anywhere, 64));
    Ok((Some(exporter), telemetry))
}

fn setting(name: &str) -> Option<Setting> {
    let name = format!("OTEL_{name}");
    super::variable(&name).map(|value| (name, value))
}

fn word(setting: Option<Setting>) -> Option<String> {
    setting.map(|(_, value)| value.to_ascii_lowercase())
}

/// The setting for traces, or else the one for every signal.
fn exporter_setting(name: &str) -> Option<Setting> {
    setting(&format!("EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| setting(&format!("EXPORTER_OTLP_{name}")))
}

fn collector() -> Result<Option<Collector>> {
    let is_on = word(setting("SDK_DISABLED")).is_none_or(|word| word != "true")
        && word(setting("TRACES_EXPORTER")).is_none_or(|list| list.contains("otlp"));
    let Some((name, endpoint)) = exporter_setting("ENDPOINT").filter(|_| is_on) else {
        return Ok(None);
    };
    let mut url = web_url(&endpoint).map_err(|fault| anyhow!("{name}: {fault}"))?;
    if !name.contains("TRACES") {
        url.set_path(&format!("{}/v1/traces", url.path().trim_end_matches('/')));
    }
    if let Some((name, protocol)) = exporter_setting("PROTOCOL") {
        ensure!(
            protocol.to_ascii_lowercase().starts_with("http/"),
            "{name}: traces go out over HTTP only; set it to http/json, and name the collector's HTTP port"
        );
    }
    let mut resource = BTreeMap::from([
        ("service.name".to_owned(), "throughline".to_owned()),
        ("service.version".to_owned(), env!("CARGO_PKG_VERSION").to_owned()),
    ]);
    resource.extend(setting("RESOURCE_ATTRIBUTES").as_ref().map_or(Ok(Vec::new()), pairs)?);
    resource.extend(setting("SERVICE_NAME").map(|(_, name)| ("service.name".to_owned(), name)));
    Ok(Some(Collector {
        url,
        headers: exporter_setting("HEADERS").as_ref().map_or(Ok(HeaderMap::new()), headers)?,
        timeout: millis(exporter_setting("TIMEOUT"), 10_000)?,
        delay: millis(setting("BSP_SCHEDULE_DELAY"), 5000)?,
        resource: resource.into_iter().collect(),
        sampler: sampler()?,
    }))
}

fn pairs((name, list): &Setting) -> Result<Vec<(String, String)>> {
    let decoded = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    let pair = |text: &str| text.split_once('=').map(|(key, value)| (decoded(key), decoded(value)));
    let pairs = list.split(',').filter(|text| !text.trim().is_empty()).map(pair);
    pairs.collect::<Option<_>>().with_context(|| format!("{name} must read key=value,key=value"))
}

fn headers(setting: &Setting) -> Result<HeaderMap> {
    let header = |(name, value): (String, String)| {
        HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok())
    };
    let headers: Option<_> = pairs(setting)?.into_iter().map(header).collect();
    headers.with_context(|| format!("{} holds something that is no HTTP header", setting.0))
}

fn millis(setting: Option<Setting>, default: u32) -> Result<Duration> {
    let parse = |(name, value): Setting| {
        let millis = value.parse().ok().filter(|millis| *millis > 0);
        millis.with_context(|| format!("{name} must be a number of milliseconds, above 0"))
    };
    Ok(Duration::from_millis(setting.map_or(Ok(default), parse)?.into()))
}

fn sampler() -> Result<Sampler> {
    let name = word(setting("TRACES_SAMPLER")).unwrap_or_else(|| "parentbased_always_on".into());
    let for_roots = name.strip_prefix("parentbased_");
    let ratio = match for_roots.unwrap_or(&name) {
        "always_on" => 1.0,
        "always_off" => 0.0,
        "traceidratio" => word(setting("TRACES_SAMPLER_ARG"))
            .map_or(Some(1.0), |text| text.parse().ok())
            .filter(|ratio| (0.0..=1.0).contains(ratio))
            .context("OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1")?,
        _ => bail!(
            "OTEL_TRACES_SAMPLER must be always_on, always_off or traceidratio, each with or without parentbased_ in front"
        ),
    };
    Ok(Sampler { ratio, follows_caller: for_roots.is_some() })
}
