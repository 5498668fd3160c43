//! A minimum, a maximum or an integer sum that a vector loop works out on its way. No order changes it.

use syclab_lang::ir::{DType, Expr, Node, Reduce, ReduceOp, Target, UnaryOp, Var};

use super::{VECTORS, Writer, literal, type_name};

/// The helpers that it calls.
pub const EXTREME: &str = include_str!("extreme.hpp");

/// The variable that a reduction sets, if it is a minimum or a maximum.
pub fn target(reduce: &Reduce) -> Option<Var> {
    match (&reduce.target, reduce.op) {
        (Target::Var(var), ReduceOp::Min | ReduceOp::Max) => Some(*var),
        _ => None,
    }
}

/// The value as vectors hold it: a `bool` is a byte, on which the least and the greatest mean the same.
pub fn in_lanes(value: &Expr) -> Expr {
    if value.dtype() == DType::Bool { value.cast(DType::U8) } else { value.clone() }
}

/// Declares a `vec::Extreme` or a `vec::Sum` for vectors of `value`, which comes from `in_lanes`, and gives its name.
pub fn declare(w: &mut Writer, op: ReduceOp, value: &Expr, lanes: usize) -> String {
    let (dtype, is_greatest) = (value.dtype(), op == ReduceOp::Max);
    let key = match (dtype, &**value) {
        (DType::F32, Node::Unary(UnaryOp::Abs, _)) if is_greatest => DType::I32,
        (DType::F64, Node::Unary(UnaryOp::Abs, _)) if is_greatest => DType::I64,
        _ => dtype,
    };
    let (name, element, start) = (w.fresh("extreme"), type_name(dtype), literal(op.identity(dtype)));
    [VECTORS, EXTREME].into_iter().for_each(|prelude| w.require(prelude));
    w.line(match op {
        ReduceOp::Sum => format!(
            "vec::Sum<{element}, {lanes}, {}> {name};",
            if dtype == DType::U8 { "uint32_t" } else { "uint64_t" }
        ),
        _ => format!("vec::Extreme<{element}, {lanes}, {is_greatest}, {}> {name}({start});", type_name(key)),
    });
    name
}
