//! A bar for the median rate of each case of runs, with a whisker from its slowest pass to its
//! fastest.

use crate::report::{RATE, Results, Spread};

const OURS: &str = "#3b6fd4";
const THEIRS: &str = "#9aa3b2";

/// A case, its label and its colour.
type Bar = (&'static str, &'static str, &'static str);

/// Each group has a scale of its own.
const GROUPS: [(&str, &[Bar]); 3] = [
    (
        "Runs a second: fetch 20 KB of records, post them on, and post a count",
        &[
            ("records-20k", "Throughline, SQLite", OURS),
            ("records-20k@postgres", "Throughline, PostgreSQL", OURS),
            ("records-20k@restate", "Restate", THEIRS),
        ],
    ),
    (
        "Runs a second: three HTTP steps",
        &[
            ("w2", "Throughline, SQLite", OURS),
            ("w2@postgres", "Throughline, PostgreSQL", OURS),
            ("w2@restate", "Restate", THEIRS),
        ],
    ),
    (
        "Runs a second: three no-op steps",
        &[
            ("w1", "Throughline, one request", OURS),
            ("w1-protocol", "Throughline, create and stream", OURS),
            ("w1@restate", "Restate", THEIRS),
        ],
    ),
];

const WIDTH: f64 = 720.0;
const ROW: f64 = 30.0;
const LEFT: f64 = 240.0;
const LONGEST: f64 = 410.0;

pub fn draw(results: &Results) -> String {
    let (mut shapes, mut y) = (String::new(), 0.0);
    for (title, cases) in GROUPS {
        let measured = |&(case, label, colour)| Some((label, colour, results.spread(case, RATE)?));
        let bars: Vec<_> = cases.iter().filter_map(measured).collect();
        let Some(most) = bars.iter().map(|(.., spread)| spread.max).reduce(f64::max) else {
            continue;
        };
        y += ROW;
        shapes += &format!("<text x=\"20\" y=\"{y}\" font-weight=\"600\">{title}</text>\n");
        for (label, colour, spread) in bars {
            y += ROW;
            shapes += &bar(label, colour, spread, LONGEST / most, y);
        }
        y += ROW / 2.0;
    }
    let height = y + ROW / 2.0;
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="system-ui, sans-serif" font-size="14" fill="#1d2330" dominant-baseline="middle">
<rect width="100%" height="100%" rx="8" fill="#fff"/>
{shapes}</svg>
"##
    )
}

fn bar(
    label: &str,
    colour: &str,
    Spread { min, median, max }: Spread,
    scale: f64,
    y: f64,
) -> String {
    let (top, length) = (y - 10.0, median * scale);
    let (from, to) = (LEFT + min * scale, LEFT + max * scale);
    format!(
        r##"<text x="20" y="{y}">{label}</text>
<rect x="{LEFT}" y="{top}" width="{length:.1}" height="20" rx="2" fill="{colour}"/>
<path d="M{from:.1} {y}H{to:.1}" stroke="#1d2330"/>
<text x="{to:.1}" dx="8" y="{y}">{median:.0}</text>
"##
    )
}
