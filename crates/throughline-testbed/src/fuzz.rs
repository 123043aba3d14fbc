//! Input that is a few edits away from valid, and so gets further into a parser than noise does.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use throughline_json::Value;

/// What means something to one parser or another, and the edges of numbers and of Unicode.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    " ", "\t", "\n", "\r", "\0", "\"", "'", "\\", "/", ".", ",", ":", ": ", ";", "=", "-", "- ", "+",
    "_", "~", "%", "%2F", "%ff", "*", "&", "#", "?", "@", "!", "|", ">", "[", "]", "{", "}", "(",
    ")", "{{", "}}", "{%", "&a ", "*a", "<<: ", "---\n", "0", "1", "9", "a", "A", "f", "L", "W",
    "1e999", "4294967296", "18446744073709551616", "é", "İ", "😀", "\u{a0}", "\u{85}", "\u{2028}",
    "\u{feff}",
];

const ODD_VALUES: &str = r#"[
    null, true, false, 0, 1, -1, 0.5, 1e999, 1e-999, 4294967296, 18446744073709551616, "", " ",
    "\u0000", "0s", "1ns", "584942417355y", "9999-12-30T00:00:00Z", "{{ 1 }}", "{{ none }}",
    "{{ [] }}", "{{ inputs }}", [], [[]], [null], [1, 1], {}, {"": {}}
]"#;

/// Checks this many inputs, or as many as `PROPTEST_CASES` says. A failure shows the simplest
/// input. The seed is `PROPTEST_RNG_SEED`, whose default is in `.cargo/config.toml`.
#[track_caller]
pub fn check<S: Strategy>(cases: u32, inputs: S, property: impl Fn(S::Value)) {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    let outcome = TestRunner::new(ProptestConfig::with_cases(cases)).run(&inputs, |input| {
        property(input);
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
}

/// One random mutation. Each field is taken modulo the number of its options.
#[derive(Clone, Debug)]
struct Edit {
    kind: usize,
    at: usize,
    choice: usize,
}

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let edit = [0..1_usize << 24, 0..1 << 24, 0..1 << 24].prop_map(|[kind, at, choice]| Edit {
        kind,
        at,
        choice,
    });
    prop_oneof![vec(edit.clone(), 1), vec(edit, 2..5)]
}

fn edited<T: Clone + std::fmt::Debug + 'static>(
    seeds: Vec<T>,
    apply: impl Fn(&Edit, &mut T),
) -> impl Strategy<Value = T> {
    (select(seeds), edits()).prop_map(move |(mut seed, edits)| {
        edits.iter().for_each(|edit| apply(edit, &mut seed));
        seed
    })
}

pub fn near_bytes<S: AsRef<str>>(seeds: &[S]) -> impl Strategy<Value = Vec<u8>> + use<S> {
    edited(seeds.iter().map(|seed| seed.as_ref().into()).collect(), Edit::bytes)
}

/// Mutations of the seeds, and in one case of five any text at all. None equals a seed.
pub fn near_text<S: AsRef<str>>(seeds: &[S]) -> impl Strategy<Value = String> + use<S> {
    let near = near_bytes(seeds).prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let seeds = Vec::from_iter(seeds.iter().map(|seed| seed.as_ref().to_owned()));
    prop_oneof![4 => near, 1 => "(?s).{0,40}"]
        .prop_map(move |text| if seeds.contains(&text) { text + "x" } else { text })
}

/// Mutations in which lines are dropped, moved, indented, and taken from other seeds.
pub fn near_lines(seeds: &[String]) -> impl Strategy<Value = String> + use<> {
    let lines = |seed: &String| Vec::from_iter(seed.lines().map(str::to_owned));
    let donors = Vec::from_iter(seeds.iter().flat_map(lines));
    edited(seeds.iter().map(lines).collect(), move |edit, lines| edit.lines(lines, &donors))
        .prop_map(|lines| lines.join("\n"))
}

/// Mutations in which values are dropped, misspelt, given another type, and taken from other seeds.
pub fn near_json(seeds: &[Value]) -> impl Strategy<Value = Value> + use<> {
    let donors = Vec::from_iter(seeds.iter().flat_map(|seed| {
        pointers(seed).into_iter().map(|at| (depth(&at), seed.pointer(&at).unwrap().clone()))
    }));
    let odd: Vec<Value> = throughline_json::from_str(ODD_VALUES).unwrap();
    edited(seeds.to_vec(), move |edit, value| edit.tree(value, &donors, &odd))
}

impl Edit {
    fn bytes(&self, bytes: &mut Vec<u8>) {
        let at = self.at % (bytes.len() + 1);
        let [next, end] = [1, 1 + self.choice % 8].map(|span| bytes.len().min(at + span));
        let word = pick(WORDS, self.choice).bytes();
        match self.kind % 8 {
            0 | 1 => drop(bytes.splice(at..at, word)),
            2 | 3 => drop(bytes.splice(at..next, word)),
            4 => drop(bytes.drain(at..end)),
            5 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
            6 => bytes[at..next].iter_mut().for_each(|byte| *byte ^= 1 << (self.choice % 8)),
            _ => bytes.truncate(at),
        }
    }

    fn lines(&self, lines: &mut Vec<String>, donors: &[String]) {
        let [at, other] = [self.at, self.choice].map(|index| index % lines.len());
        match self.kind % 6 {
            0 if lines.len() > 1 => drop(lines.remove(at)),
            1 => lines.swap(at, other),
            2 => lines[at].insert_str(0, "  "),
            3 => lines[at] = lines[at].replacen("  ", "", 1),
            _ => lines.insert(at, pick(donors, self.choice).clone()),
        }
    }

    /// Each donor has its depth, since a value from the same depth is likelier to fit.
    fn tree(&self, root: &mut Value, donors: &[(usize, Value)], odd: &[Value]) {
        let at = pick(&pointers(root), self.at).clone();
        let peers = Vec::from_iter(donors.iter().filter(|(own, _)| *own == depth(&at)));
        let peer = if peers.is_empty() { &odd[0] } else { &pick(&peers, self.choice).1 };
        match (self.kind % 6, root.pointer_mut(&at).unwrap()) {
            (0, Value::Object(members)) if !members.is_empty() => {
                let key = members.keys().nth(self.choice % members.len()).unwrap().clone();
                members.remove(&key);
            }
            (0, Value::Array(items)) if !items.is_empty() => {
                let index = self.choice % items.len();
                items.remove(index);
            }
            (1..=3, Value::Object(members)) => {
                for (key, value) in peer.as_object().into_iter().flatten() {
                    members.entry(key.clone()).or_insert_with(|| value.clone());
                }
            }
            (1..=3, Value::Array(items)) => {
                items.extend(peer.as_array().cloned().unwrap_or_default())
            }
            (1 | 2, Value::String(text)) => {
                let mut bytes = text.as_bytes().to_vec();
                Self { kind: self.kind / 6, at: self.at >> 12, ..*self }.bytes(&mut bytes);
                *text = String::from_utf8_lossy(&bytes).into_owned().into();
            }
            (3 | 4, value) => *value = peer.clone(),
            (_, value) => *value = pick(odd, self.choice).clone(),
        }
    }
}

fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Array(items) => (0..).map(|index: usize| index.to_string()).zip(items).collect(),
        Value::Object(members) => {
            let escaped = |key: &throughline_json::Str| key.replace('~', "~0").replace('/', "~1");
            members.keys().map(escaped).zip(members.values()).collect()
        }
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|(key, child)| {
        pointers(child).into_iter().map(move |rest| format!("/{key}{rest}"))
    });
    std::iter::once(String::new()).chain(below).collect()
}

fn depth(pointer: &str) -> usize {
    pointer.matches('/').count()
}

fn pick<T>(options: &[T], number: usize) -> &T {
    &options[number % options.len()]
}
