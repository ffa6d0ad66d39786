//! Whether a run's calls are those of a case's tree, in an order that it allows.

use std::collections::{BTreeSet, HashMap};

use super::case::{ExpectedCall, Node};

/// Judges a run of `calls` calls. `fits` says whether one of them, by number, is as expected.
pub(super) struct Order<F> {
    pub calls: usize,
    pub fits: F,
}

impl<F: Fn(&ExpectedCall, usize) -> bool> Order<F> {
    /// Every way of reading the tree is tried, so an optional call never takes a required one's place.
    pub fn accepts(&self, nodes: &[Node]) -> bool {
        self.sequence(nodes, 0).contains(&self.calls)
    }

    /// Where `node` can end if it starts at the call numbered `start`.
    fn ends(&self, node: &Node, start: usize) -> BTreeSet<usize> {
        match node {
            Node::Call(call) => {
                let made = start < self.calls && (self.fits)(call, start);
                made.then_some(start + 1)
                    .into_iter()
                    .chain(call.optional.then_some(start))
                    .collect()
            }
            Node::Ordered(nodes) => self.sequence(nodes, start),
            Node::Unordered(nodes) => match nodes.iter().map(as_call).collect::<Option<Vec<_>>>() {
                Some(calls) => self.any_order_of_calls(&calls, start),
                None => self.any_order_of_groups(nodes, start),
            },
        }
    }

    fn sequence(&self, nodes: &[Node], start: usize) -> BTreeSet<usize> {
        nodes.iter().fold(BTreeSet::from([start]), |starts, node| {
            starts
                .into_iter()
                .flat_map(|start| self.ends(node, start))
                .collect()
        })
    }

    fn any_order_of_calls(&self, expected: &[&ExpectedCall], start: usize) -> BTreeSet<usize> {
        let required = expected.iter().filter(|call| !call.optional).count();
        let complete = |&end: &usize| {
            let pairs = pair(expected, end - start, |call, i| {
                (self.fits)(call, start + i)
            });
            let paired = |optional| {
                pairs
                    .iter()
                    .flatten()
                    .filter(|&&i| expected[i].optional == optional)
                    .count()
            };
            paired(false) == required && required + paired(true) == end - start
        };
        (start + required..=self.calls.min(start + expected.len()))
            .filter(complete)
            .collect()
    }

    /// A group's calls stay together; it is the groups that may come in any order.
    fn any_order_of_groups(&self, nodes: &[Node], start: usize) -> BTreeSet<usize> {
        let mut known = HashMap::new();
        // The members used so far, as bits, and where they end.
        let mut states = BTreeSet::from([(0_u32, start)]);
        for _ in nodes {
            let mut next = BTreeSet::new();
            for (used, at) in states {
                for (i, node) in nodes.iter().enumerate().filter(|(i, _)| used & 1 << i == 0) {
                    let ends = known.entry((i, at)).or_insert_with(|| self.ends(node, at));
                    next.extend(ends.iter().map(|&end| (used | 1 << i, end)));
                }
            }
            states = next;
        }
        states.into_iter().map(|(_, end)| end).collect()
    }
}

fn as_call(node: &Node) -> Option<&ExpectedCall> {
    match node {
        Node::Call(call) => Some(call),
        Node::Ordered(_) | Node::Unordered(_) => None,
    }
}

/// For each of `calls` calls, the number of the expected call that it stands for: as many pairs as
/// can be made, required calls first.
pub(super) fn pair(
    expected: &[&ExpectedCall],
    calls: usize,
    fits: impl Fn(&ExpectedCall, usize) -> bool,
) -> Vec<Option<usize>> {
    fn place(
        node: usize,
        choices: &[Vec<usize>],
        pairs: &mut [Option<usize>],
        tried: &mut [bool],
    ) -> bool {
        let free = choices[node].iter().find(|&&call| pairs[call].is_none());
        let found = free.or_else(|| {
            choices[node].iter().find(|&&call| {
                !std::mem::replace(&mut tried[call], true)
                    && pairs[call].is_some_and(|holder| place(holder, choices, pairs, tried))
            })
        });
        found.map(|&call| pairs[call] = Some(node)).is_some()
    }
    let choices: Vec<Vec<_>> = expected
        .iter()
        .map(|node| (0..calls).filter(|&call| fits(node, call)).collect())
        .collect();
    let mut nodes: Vec<_> = (0..expected.len()).collect();
    nodes.sort_by_key(|&node| expected[node].optional);
    let mut pairs = vec![None; calls];
    for node in nodes {
        place(node, &choices, &mut pairs, &mut vec![false; calls]);
    }
    pairs
}

/// The calls that may come first, and whether making none at all is allowed.
pub(super) fn openings(nodes: &[Node], in_order: bool) -> (Vec<&ExpectedCall>, bool) {
    let (mut calls, mut may_be_empty) = (Vec::new(), true);
    for node in nodes {
        let (first, empty) = match node {
            Node::Call(call) => (vec![&**call], call.optional),
            Node::Ordered(nodes) => openings(nodes, true),
            Node::Unordered(nodes) => openings(nodes, false),
        };
        calls.extend(first);
        may_be_empty &= empty;
        if in_order && !may_be_empty {
            break;
        }
    }
    (calls, may_be_empty)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::case::tests::case;
    use super::*;

    /// A string is a call that any of its letters fits, optional if it ends in `?`. An array is an
    /// ordered group, and `{"u": […]}` an unordered one.
    fn node(short: &Value) -> Value {
        let nodes = |list: &Value| {
            list.as_array()
                .unwrap()
                .iter()
                .map(node)
                .collect::<Vec<_>>()
        };
        match short {
            Value::String(name) => json!({"functionName": name, "optional": name.ends_with('?')}),
            Value::Array(_) => json!({"ordered": nodes(short)}),
            _ => json!({"unordered": nodes(&short["u"])}),
        }
    }

    #[test]
    fn trees_accept_their_orders_and_no_others() {
        let table = json!([
            [[], [""], ["a"]],
            [["a", "b"], ["ab"], ["", "a", "ba", "abb"]],
            [["a", "b?", "c"], ["abc", "ac"], ["ab", "acb"]],
            [["a?", "a"], ["a", "aa"], ["", "aaa"]],
            [[{"u": ["a", "b"]}, "c"], ["abc", "bac"], ["acb", "aac", "ab"]],
            [[{"u": ["ab", "a"]}], ["ab", "ba", "aa"], ["bb"]],
            [[{"u": ["a?", "a", "b?"]}, "c"], ["ac", "bac", "abac"], ["bc", "c"]],
            [[{"u": [["a", "b"], "c", ["d?"]]}], ["abc", "cab", "cdab"], ["acb", "bac", "ab"]]
        ]);
        for row in table.as_array().unwrap() {
            let case = case(&json!([node(&row[0])]));
            for (runs, accepted) in [(&row[1], true), (&row[2], false)] {
                for run in runs
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|run| run.as_str().unwrap())
                {
                    let fits = |call: &ExpectedCall, i: usize| call.name.contains(&run[i..=i]);
                    let order = Order {
                        calls: run.len(),
                        fits,
                    };
                    assert_eq!(
                        order.accepts(&case.expected),
                        accepted,
                        "{run:?} in {}",
                        row[0]
                    );
                }
            }
        }
    }

    #[test]
    fn openings_pass_over_optional_calls() {
        let case = case(&json!([node(
            &json!(["a?", {"u": ["b", ["c", "d"]]}, "e"])
        )]));
        let (calls, may_be_empty) = openings(&case.expected, true);
        assert_eq!(
            calls
                .iter()
                .map(|call| call.name.as_str())
                .collect::<Vec<_>>(),
            ["a?", "b", "c"]
        );
        assert!(!may_be_empty);
    }
}
