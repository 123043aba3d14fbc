//! JSON lists of any size, in the shapes that APIs send. They are the same in every pass.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

#[derive(Clone, Copy)]
pub enum Shape {
    /// Flat, with ten members in about 200 bytes.
    Records,
    /// About 2 KB of text each, with escapes and with UTF-8 beyond ASCII.
    Strings,
    /// Eight levels deep, and written as Python's `json.dumps` does.
    Deep,
    /// Integers and fractions, all of which JavaScript writes as it read them.
    Numbers,
}

#[derive(Clone, Copy)]
pub struct List {
    pub shape: Shape,
    pub bytes: usize,
}

pub struct Written {
    pub text: String,
    /// How many items have the `status` "open".
    pub open: usize,
}

impl List {
    pub fn records(bytes: usize) -> Written {
        Self { shape: Shape::Records, bytes }.write()
    }

    /// Ends with the item that reaches its size.
    pub fn write(self) -> Written {
        let mut generator = Generator(StdRng::seed_from_u64(1));
        let (mut items, mut bytes, mut open) = (Vec::new(), 0, 0);
        let comma = if matches!(self.shape, Shape::Deep) { ", " } else { "," };
        while bytes < self.bytes {
            let (id, status) = (100_000 + items.len(), generator.pick("open paid shipped"));
            let item = self.shape.item(id, status, &mut generator);
            bytes += item.len() + comma.len();
            open += usize::from(status == "open");
            items.push(item);
        }
        Written { text: format!("[{}]", items.join(comma)), open }
    }
}

const NAMES: &str = "Ada Ben Chen Dara Emil Fay Gus Hana Ivo Jo Kemal Lena Mo Nina Omar Pia";
const WORDS: &str = "the a of to and in is it for on with was not my order parcel invoice refund \
    arrived late damaged please thanks customer account payment delivery address number support \
    week yesterday again could would check send replace kettle warehouse tracking confirm charged \
    twice expected label return window courier signature missing receipt discount subscription";
/// As they stand in JSON text.
const RARE_WORDS: &str = r#"\n \n\n \"urgent\" C:\\Orders \t café Größe €20 東京 🙂"#;
const ESCAPED_CITIES: &str = r"M\u00fcnchen Bogot\u00e1 Krak\u00f3w \u6771\u4eac Leeds Austin";

impl Shape {
    fn item(self, id: usize, status: &str, generator: &mut Generator) -> String {
        let (name, price) = (generator.pick(NAMES), generator.fraction(500));
        match self {
            Self::Records => format!(
                concat!(
                    r#"{{"id":{},"status":"{}","name":"{}","email":"{}{}@example.com","total":{},"#,
                    r#""quantity":{},"gift":{},"coupon":null,"#,
                    r#""created_at":"2030-01-{:02}T09:{:02}:{:02}Z","note":"{}"}}"#,
                ),
                id,
                status,
                name,
                name.to_lowercase(),
                generator.below(100_000),
                price,
                1 + generator.below(9),
                generator.below(4) == 0,
                1 + generator.below(28),
                generator.below(60),
                generator.below(60),
                generator.words(4, WORDS),
            ),
            Self::Strings => {
                let sentence = |_| generator.words(11, WORDS) + " " + generator.pick(RARE_WORDS);
                let body = Vec::from_iter((0..26).map(sentence)).join(". ");
                format!(r#"{{"id":{id},"status":"{status}","from":"{name}","body":"{body}"}}"#)
            }
            Self::Deep => format!(
                concat!(
                    r#"{{"id": {}, "status": "{}", "order": {{"customer": {{"name": "{}", "#,
                    r#""contact": {{"address": {{"city": "{}", "geo": {{"zone": {{"code": {}, "#,
                    r#""flags": {{"remote": {}}}}}}}}}}}}}, "lines": [{{"product": "#,
                    r#"{{"sku": "S-{}", "tags": ["{}", "{}"], "price": {{"net": "#,
                    r#"{{"amount": {}, "currency": "EUR"}}}}}}}}]}}}}"#,
                ),
                id,
                status,
                name,
                generator.pick(ESCAPED_CITIES),
                generator.below(1000),
                generator.below(4) == 0,
                generator.below(1_000_000),
                generator.pick(WORDS),
                generator.pick(WORDS),
                price,
            ),
            Self::Numbers => {
                let readings = Vec::from_iter((0..24).map(|_| generator.fraction(1000))).join(",");
                let counts =
                    Vec::from_iter((0..16).map(|_| generator.below(50_000).to_string())).join(",");
                let (at, mean) =
                    (1_896_000_000_000 + generator.below(1 << 30), generator.below(1 << 30));
                let mean = -(mean as f64 + 0.5) / 7919.0;
                format!(
                    r#"{{"id":{id},"status":"{status}","at":{at},"mean":{mean},"readings":[{readings}],"counts":[{counts}]}}"#
                )
            }
        }
    }
}

struct Generator(StdRng);

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    /// A number with two decimal places, of which the last is never zero.
    fn fraction(&mut self, bound: usize) -> String {
        format!("{}.{}{}", self.below(bound), self.below(10), 1 + self.below(9))
    }

    fn pick(&mut self, words: &'static str) -> &'static str {
        let index = self.below(words.split(' ').count());
        words.split(' ').nth(index).unwrap_or_default()
    }

    fn words(&mut self, count: usize, words: &'static str) -> String {
        Vec::from_iter((0..count).map(|_| self.pick(words))).join(" ")
    }
}
