//! Rewrites operators as calls, and long literals as exact numbers. Lines keep their numbers.
//!
//! What is left as it is, such as `++` or `>>`, throws if it is given an exact number.

use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::{OPERATORS, detect};

const ARITHMETIC: [&str; 6] = ["+", "-", "*", "/", "%", "**"];
const COMPARISONS: [&str; 8] = ["<", "<=", ">", ">=", "==", "!=", "===", "!=="];

/// Nothing if the code cannot be parsed.
pub fn rewrite(source: &str) -> Option<String> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_javascript::LANGUAGE.into()).ok()?;
    let tree = parser.parse(source, None).filter(|tree| !tree.root_node().has_error())?;
    let (mut edits, mut cursor) = (Edits { source, list: Vec::new() }, tree.walk());
    loop {
        edits.visit(cursor.node(), cursor.field_name());
        if cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return edits.apply();
            }
        }
    }
}

/// The order of the edits at one offset.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum EditOrder {
    Close,
    Open,
    Replace,
}

struct Edits<'a> {
    source: &'a str,
    /// Those of an outer node come first.
    list: Vec<(Range<usize>, EditOrder, String)>,
}

impl<'a> Edits<'a> {
    /// `field` is what the node is to its parent. Gives nothing for a node that stays as it is.
    fn visit(&mut self, node: Node, field: Option<&str>) -> Option<()> {
        let operator = || node.child_by_field_name("operator");
        match node.kind() {
            "binary_expression" => self.binary(node, operator()?),
            "unary_expression" => self.unary(node, operator()?),
            "augmented_assignment_expression" => self.update(node, operator()?),
            "number" if node.is_named() => {
                let digits = detect::literal(self.text(node))?;
                match field {
                    Some("key" | "name" | "property") => {
                        self.replace(node, format!("\"{digits}\""))
                    }
                    _ => self.replace(node, format!(" {OPERATORS}.literal(\"{digits}\")")),
                }
                Some(())
            }
            _ => None,
        }
    }

    fn binary(&mut self, node: Node, operator: Node) -> Option<()> {
        let symbol = self.text(operator);
        (ARITHMETIC.contains(&symbol) || COMPARISONS.contains(&symbol)).then(|| {
            self.open(node, format!(" {OPERATORS}[\"{symbol}\"]("));
            self.replace(operator, ",");
            self.close(node);
        })
    }

    fn unary(&mut self, node: Node, operator: Node) -> Option<()> {
        let symbol =
            Some(self.text(operator)).filter(|symbol| ["+", "-", "typeof"].contains(symbol))?;
        let mut call = format!(" {OPERATORS}[\"unary {symbol}\"](");
        let argument = without_parentheses(node.child_by_field_name("argument")?);
        if symbol == "typeof" && argument.kind() == "identifier" {
            // The name may not be declared.
            call += &format!("typeof {} === \"undefined\" ? void 0 : ", self.text(argument));
        }
        self.replace(operator, call);
        self.close(node);
        Some(())
    }

    fn update(&mut self, node: Node, operator: Node) -> Option<()> {
        let symbol =
            self.text(operator).strip_suffix('=').filter(|symbol| ARITHMETIC.contains(symbol))?;
        let target = node.child_by_field_name("left")?;
        let holder = target.child_by_field_name("object").filter(|holder| holder.kind() != "super");
        let property = target.child_by_field_name("property");
        let is_own_private = holder.is_some_and(|holder| holder.kind() == "this")
            && property.is_some_and(|name| name.kind() == "private_property_identifier");
        if target.kind() == "identifier" || is_own_private {
            self.replace(operator, format!("= {OPERATORS}[\"{symbol}\"]({},", self.text(target)));
        } else {
            holder.filter(|_| property.is_none_or(|name| name.kind() == "property_identifier"))?;
            self.open(node, format!(" {OPERATORS}.update("));
            for part in target.children(&mut target.walk()) {
                match part.kind() {
                    "." => self.replace(part, ","),
                    "[" => self.replace(part, ",("),
                    "]" => self.replace(part, ")"),
                    "property_identifier" => self.replace(part, format!("\"{}\"", self.text(part))),
                    _ => {}
                }
            }
            self.replace(operator, format!(", \"{symbol}\")("));
        }
        self.close(node);
        Some(())
    }

    fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    fn open(&mut self, node: Node, text: String) {
        self.list.push((node.start_byte()..node.start_byte(), EditOrder::Open, text));
    }

    fn close(&mut self, node: Node) {
        self.list.push((node.end_byte()..node.end_byte(), EditOrder::Close, ")".to_owned()));
    }

    fn replace(&mut self, node: Node, text: impl Into<String>) {
        self.list.push((node.byte_range(), EditOrder::Replace, text.into()));
    }

    fn apply(mut self) -> Option<String> {
        self.list.sort_by_key(|(range, order, _)| (range.start, *order));
        let (mut out, mut copied) = (String::new(), 0);
        for (range, _, text) in &self.list {
            out += self.source.get(copied..range.start)?;
            out += text;
            copied = range.end;
        }
        Some(out + self.source.get(copied..)?)
    }
}

fn without_parentheses(mut node: Node) -> Node {
    while let Some(inner) =
        node.named_child(0).filter(|_| node.kind() == "parenthesized_expression")
    {
        node = inner;
    }
    node
}
