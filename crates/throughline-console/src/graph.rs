//! Lays a workflow out from left to right, for a template to draw as SVG.
//!
//! This is a layered layout. Each step goes in the column after its last predecessor. An edge that
//! skips columns gets a narrow dummy vertex in each of them, so that it never runs behind a step.

use std::fmt::Write as _;

use throughline_engine::plan::{NodeIndex, Plan};
use throughline_protocol::text::shortened;

pub(crate) const STEP_WIDTH: i32 = 164;
pub(crate) const STEP_HEIGHT: i32 = 54;
const DUMMY_HEIGHT: i32 = 4;
const COLUMN_GAP: i32 = 44;
const ROW_GAP: i32 = 16;
const MARGIN: i32 = 12;

/// How far below the graph a loopback runs.
const LOOP_DROP: i32 = 20;

/// A graph with more vertices or more edges than this is too dense to read, and is not drawn.
const MAX_VERTICES: usize = 600;

pub(crate) struct Graph {
    pub width: i32,
    pub height: i32,
    pub steps: Vec<Step>,
    pub edges: Vec<Edge>,
}

pub(crate) struct Step {
    pub index: NodeIndex,
    pub x: i32,
    pub y: i32,
    pub id: String,
    pub label: String,
    pub caption: String,
    /// Set only when the graph shows a run.
    pub status: Option<&'static str>,
    pub link: Option<String>,
    pub is_selected: bool,
}

pub(crate) struct Edge {
    pub path: String,
    pub ends: [NodeIndex; 2],
    /// An edge is dashed if it has a condition or leads back to an earlier step.
    pub is_dashed: bool,
    pub is_taken: bool,
}

/// A step, or a dummy vertex that carries an edge through a column.
struct Vertex {
    column: usize,
    height: i32,
    sources: Vec<usize>,
    /// The vertical position of the vertex's centre.
    y: i32,
}

impl Vertex {
    fn left(&self) -> i32 {
        MARGIN + self.column as i32 * (STEP_WIDTH + COLUMN_GAP)
    }
}

impl Graph {
    /// Returns `None` if the workflow is too large to draw.
    pub fn of(plan: &Plan) -> Option<Self> {
        let (mut vertices, mut routes) = (Vec::<Vertex>::new(), Vec::new());
        let mut vertex_of = vec![0_usize; plan.nodes.len()];
        for &index in &plan.order {
            let incoming = &plan.nodes[index].incoming;
            let after = incoming.iter().map(|edge| vertices[vertex_of[edge.source]].column + 1);
            let (column, mut sources) = (after.max().unwrap_or(0), Vec::new());
            for edge in incoming {
                let mut route = vec![vertex_of[edge.source]];
                for column in vertices[route[0]].column + 1..column {
                    let sources = Vec::from_iter(route.last().copied());
                    route.push(vertices.len());
                    vertices.push(Vertex { column, height: DUMMY_HEIGHT, sources, y: 0 });
                }
                sources.extend(route.last());
                routes.push((route, [edge.source, index], edge.condition.is_some()));
                if vertices.len().max(routes.len()) > MAX_VERTICES {
                    return None;
                }
            }
            vertex_of[index] = vertices.len();
            vertices.push(Vertex { column, height: STEP_HEIGHT, sources, y: 0 });
        }
        if vertices.len() > MAX_VERTICES {
            return None;
        }
        let mut bottom = assign_rows(&mut vertices);

        let mut edges = Vec::new();
        for (route, ends, is_dashed) in routes {
            let route = route.iter().chain([&vertex_of[ends[1]]]).map(|vertex| &vertices[*vertex]);
            edges.push(Edge { path: path_along(route), ends, is_dashed, is_taken: false });
        }
        for refinement in &plan.refinements {
            let ends = [refinement.gate, refinement.target];
            bottom += LOOP_DROP;
            let path = path_back(ends.map(|node| &vertices[vertex_of[node]]), bottom);
            edges.push(Edge { path, ends, is_dashed: true, is_taken: false });
        }
        let step = |&index: &NodeIndex| {
            let (node, vertex) = (&plan.nodes[index], &vertices[vertex_of[index]]);
            let repeats = if node.looping.is_some() { " loop" } else { "" };
            Step {
                index,
                x: vertex.left(),
                y: vertex.y - STEP_HEIGHT / 2,
                id: node.id.clone(),
                label: shortened(&node.id, 15),
                caption: format!("{}{repeats}", shortened(node.step_type.label(), 14)),
                status: None,
                link: None,
                is_selected: false,
            }
        };
        let steps = plan.order.iter().map(step).collect();
        let width = vertices.iter().map(Vertex::left).max()? + STEP_WIDTH + MARGIN;
        Some(Self { width, height: bottom + MARGIN, steps, edges })
    }
}

/// Puts each vertex as near the mean height of its sources as its neighbours allow. Returns the
/// lowest edge of the layout.
fn assign_rows(vertices: &mut [Vertex]) -> i32 {
    for column in 0..=vertices.iter().map(|vertex| vertex.column).max().unwrap_or(0) {
        let wanted = |vertex: &Vertex| {
            let sum: i32 = vertex.sources.iter().map(|source| vertices[*source].y).sum();
            sum / vertex.sources.len().max(1) as i32
        };
        let members = vertices.iter().enumerate().filter(|(_, vertex)| vertex.column == column);
        let mut members: Vec<_> = members.map(|(index, vertex)| (wanted(vertex), index)).collect();
        members.sort_unstable();
        let (mut free, mut pushed) = (i32::MIN / 2, 0);
        for &(wanted, index) in &members {
            let vertex = &mut vertices[index];
            vertex.y = wanted.max(free + vertex.height / 2);
            free = vertex.y + vertex.height / 2 + ROW_GAP;
            pushed += vertex.y - wanted;
        }
        for &(_, index) in &members {
            vertices[index].y -= pushed / members.len() as i32;
        }
    }
    let top = vertices.iter().map(|vertex| vertex.y - vertex.height / 2).min().unwrap_or(0);
    vertices.iter_mut().for_each(|vertex| vertex.y += MARGIN - top);
    vertices.iter().map(|vertex| vertex.y + vertex.height / 2).max().unwrap_or(0)
}

fn path_along<'a>(mut route: impl Iterator<Item = &'a Vertex>) -> String {
    let Some(mut last) = route.next() else { return String::new() };
    let mut path = format!("M{} {}", last.left() + STEP_WIDTH, last.y);
    for vertex in route {
        let (x, y, bend) = (vertex.left(), vertex.y, vertex.left() - COLUMN_GAP / 2);
        let _ = write!(path, "H{}C{bend} {} {} {y} {x} {y}", x - COLUMN_GAP, last.y, bend - 8);
        last = vertex;
    }
    path
}

/// The path of a loopback: down the gap after the approval, under the whole graph, and up the gap
/// before the target.
fn path_back([gate, target]: [&Vertex; 2], depth: i32) -> String {
    let (right, left) = (gate.left() + STEP_WIDTH, target.left());
    let [from, to] = [gate.y, target.y].map(|y| y + STEP_HEIGHT / 3);
    format!("M{right} {from}h{0}V{depth}H{1}V{to}H{left}", MARGIN - 2, left - MARGIN + 1)
}

#[cfg(test)]
mod tests {
    use throughline_engine::definition;

    use super::*;

    fn graph(steps: &str) -> Option<Graph> {
        let source = format!("steps: {{{steps}}}");
        Graph::of(&definition::load(source.as_bytes(), Some("w")).unwrap().plan)
    }

    #[test]
    fn steps_follow_their_sources_and_never_overlap() {
        let graph = graph(
            "a: {type: noop}, b: {type: noop, after: a}, c: {type: noop, after: a},
             d: {type: noop, after: [a, b, c]}, e: {type: noop}",
        );
        let Graph { steps, edges, width, height } = graph.unwrap();
        let step = |index| steps.iter().find(|step| step.index == index).unwrap();
        assert_eq!(edges.len(), 5);
        assert!(edges.iter().all(|edge| step(edge.ends[0]).x + STEP_WIDTH < step(edge.ends[1]).x));
        for (number, one) in steps.iter().enumerate() {
            assert!(one.y >= 0 && one.y + STEP_HEIGHT <= height && one.x + STEP_WIDTH <= width);
            let is_apart = |other: &Step| one.x != other.x || (one.y - other.y).abs() > STEP_HEIGHT;
            assert!(steps[..number].iter().all(is_apart), "{}", one.id);
        }
    }

    #[test]
    fn a_graph_with_too_many_dummy_vertices_is_not_drawn() {
        let step = |n| format!("s{n}: {{type: noop, after: [first, s{}]}}, ", n - 1);
        let chain: String = (1..50).map(step).collect();
        assert!(graph(&format!("{chain} first: {{type: noop}}, s0: {{type: noop}}")).is_none());
    }
}
