//! What lies past the edge of an array: `bc=`.

use itertools::{AllEqualValueError, Itertools};

use crate::diagnostic::{Result, value_error};
use crate::eval::Evaluator;
use crate::ir::{BinaryOp, Expr, UnaryOp};
use crate::value::{Array, Edge, Value};

/// The edges of an array that is computed from these, cell by cell.
pub(crate) fn inherited<'a>(arrays: impl IntoIterator<Item = &'a Array>) -> Vec<Edge> {
    let with_edges = arrays.into_iter().filter(|array| !array.edges.is_empty()).collect_vec();
    let along = |axis| match with_edges
        .iter()
        .map(|array| array.edge(axis))
        .filter(|edge| *edge != Edge::None)
        .all_equal_value()
    {
        Ok(edge @ (Edge::Periodic | Edge::Neumann)) => edge,
        Err(AllEqualValueError(None)) => Edge::None,
        _ => Edge::Unclear,
    };
    (0..with_edges.first().map_or(0, |array| array.rank())).map(along).collect()
}

/// The element at subscripts, each with its least and greatest value, that may lie past an edge that has a rule.
pub(crate) fn read_with_edges(array: &Array, subscripts: &[(Expr, i64, i64)]) -> Result<Expr> {
    let (mut inside, mut beyond) = (Vec::new(), Vec::new());
    for (axis, (index, low, high)) in subscripts.iter().enumerate() {
        let size = array.shape[axis] as i64;
        let near = *low >= -size && *high < 2 * size;
        inside.push(match array.edge(axis) {
            _ if *low >= 0 && *high < size => index.clone(),
            Edge::Periodic => index.with(if near { BinaryOp::Wrap } else { BinaryOp::Mod }, size),
            Edge::Neumann if near => index.with(BinaryOp::Mirror, size),
            Edge::Neumann => index.with(BinaryOp::Mod, 2 * size).with(BinaryOp::Mirror, size),
            Edge::Dirichlet(value) => {
                let mut clamped = index.clone();
                if *low < 0 {
                    beyond.push((index.with(BinaryOp::Lt, 0), value));
                    clamped = clamped.with(BinaryOp::Max, 0);
                }
                if *high >= size {
                    beyond.push((index.with(BinaryOp::Lt, size).unary(UnaryOp::Not), value));
                    clamped = clamped.with(BinaryOp::Min, size - 1);
                }
                clamped
            }
            Edge::None | Edge::Unclear => {
                return Err(value_error(format!("this reads past the edge of axis {axis}, and what lies there is not clear")).hint(
                    "the array comes from fields whose `bc` differ, or is `dirichlet`: give the operator `bc=`, or use a field declared with `bc=`",
                ));
            }
        });
    }
    // The last axis is tested first, so it wins at a corner.
    Ok(beyond
        .iter()
        .fold(array.load(&inside), |rest, (past, value)| past.select(&Expr::literal(value.cast(array.dtype())), &rest)))
}

impl Evaluator {
    /// The rule for each axis, from a `bc=` argument.
    pub(crate) fn edges(&mut self, bc: &Value, rank: usize) -> Result<Vec<Edge>> {
        let rules = match bc {
            Value::None => return Ok(Vec::new()),
            Value::Tuple(_) | Value::List(_) => self.items(bc)?,
            _ => vec![bc.clone(); rank],
        };
        if rules.len() != rank {
            return Err(value_error(format!("`bc` has {} rules, but the array has {rank} axes", rules.len())));
        }
        let edge = |rule: Value| match &rule {
            Value::None => Ok(Edge::None),
            Value::Edge(edge) => Ok(*edge),
            Value::Str(name) if **name == *"periodic" => Ok(Edge::Periodic),
            Value::Str(name) if **name == *"neumann" => Ok(Edge::Neumann),
            _ => Err(value_error(format!("{} is not a rule for an edge", rule.described()))
                .hint("write `bc=periodic`, `bc=neumann` or `bc=dirichlet(0)`, or a tuple with one for each axis")),
        };
        rules.into_iter().map(edge).collect()
    }
}
