//! Places the nodes that have no position. Those that have one stay where they are.

use std::collections::{HashMap, HashSet};

use n8n_model::{Graph, MAIN};
use serde_json::json;

use crate::Definition;
use crate::definition::name_of;

const COLUMN: i64 = 224;
const ROW: i64 = 192;

type Point = (i64, i64);

pub(crate) fn place_new_nodes(definition: &mut Definition) {
    let position = |node: &crate::Object| {
        let coordinate =
            |at: usize| node.get("position")?.get(at)?.as_f64().map(|number| number.clamp(-1e9, 1e9) as i64);
        coordinate(0).zip(coordinate(1))
    };
    if definition.nodes.iter().all(|node| position(node).is_some()) {
        return;
    }
    let graph = definition.graph();
    let mut placed: HashMap<String, Point> =
        definition.nodes.iter().filter_map(|node| Some((name_of(node).to_owned(), position(node)?))).collect();
    let cell = |(x, y): Point| ((x + COLUMN / 2).div_euclid(COLUMN), (y + ROW / 2).div_euclid(ROW));
    let mut taken: HashSet<Point> = placed.values().copied().map(cell).collect();
    for name in flow_order(&graph) {
        if placed.contains_key(name) {
            continue;
        }
        let served = graph.links_from(name).filter(|link| link.kind != MAIN).find_map(|link| placed.get(&link.to));
        let before = graph
            .links_to(name)
            .filter(|link| link.kind == MAIN)
            .filter_map(|link| placed.get(&link.from))
            .max_by_key(|(x, y)| (*x, -y));
        let (mut point, step) = match (served, before) {
            (Some((x, y)), _) => ((*x, y + ROW), (COLUMN, 0)),
            (None, Some((x, y))) => ((x + COLUMN, *y), (0, ROW)),
            (None, None) => ((0, 0), (0, ROW)),
        };
        while !taken.insert(cell(point)) {
            point = (point.0 + step.0, point.1 + step.1);
        }
        placed.insert(name.to_owned(), point);
    }
    for node in definition.nodes.iter_mut().filter(|node| position(node).is_none()) {
        let (x, y) = placed.get(name_of(node)).copied().unwrap_or_default();
        node.insert("position".into(), json!([x, y]));
    }
}

/// Each node after those that feed it, loops aside, and a sub-node after the node that it serves.
fn flow_order(graph: &Graph) -> Vec<&str> {
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    let is_start = |name: &str| !graph.is_sub_node(name) && graph.links_to(name).all(|link| link.kind != MAIN);
    let names = || graph.nodes().iter().map(|node| node.name.as_str());
    let starts: Vec<&str> = names()
        .filter(|name| is_start(name))
        .rev()
        .chain(names().filter(|name| !graph.is_sub_node(name)))
        .chain(names())
        .collect();
    // The reverse of the order in which a depth-first walk finishes them.
    for start in starts {
        let mut stack = vec![(start, false)];
        while let Some((name, is_finished)) = stack.pop() {
            if is_finished {
                order.push(name);
            } else if seen.insert(name) {
                stack.push((name, true));
                stack.extend(
                    graph.links_from(name).filter(|link| link.kind == MAIN).map(|link| (link.to.as_str(), false)),
                );
                stack.extend(
                    graph.links_to(name).filter(|link| link.kind != MAIN).map(|link| (link.from.as_str(), false)),
                );
            }
        }
    }
    order.reverse();
    order.sort_by_key(|name| graph.is_sub_node(name));
    order
}
