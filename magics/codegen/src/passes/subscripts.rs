//! Tidies index arithmetic with what a statement's extents say of its range: a roll of a roll becomes one roll, and
//! a wrap, clamp or edge test that can never act goes away. A division by a constant power of two becomes a product,
//! and a square needs no `abs`.

use syclab_lang::ir::{BinaryOp, DType, Expr, Node, Program, Scalar, Statement, UnaryOp};

use super::effects::{expressions_mut, extents};

/// Subscripts are shallow. The limit keeps the search off long integer calculations.
const MAX_DEPTH: u32 = 8;

pub fn simplify_subscripts(mut program: Program) -> Program {
    program.body.iter_mut().for_each(simplify_in);
    program
}

fn simplify_in(statement: &mut Statement) {
    statement.bodies_mut().flatten().for_each(simplify_in);
    let extents = extents(statement).to_vec();
    if !extents.is_empty() {
        expressions_mut(statement).into_iter().for_each(|expr| *expr = simplify(expr, &extents));
    }
}

/// An expression with the same value at every index in `extents`.
pub fn simplify(expr: &Expr, extents: &[usize]) -> Expr {
    expr.rewrite(&mut |node| simplify_node(node, extents))
}

fn simplify_node(node: &Expr, extents: &[usize]) -> Option<Expr> {
    let Node::Binary(op, a, b) = &**node else { return None };
    let truth = |holds| Some(Expr::bool(holds));
    if let (BinaryOp::And | BinaryOp::Or, DType::Bool) = (op, node.dtype()) {
        let (known, other) = [(a, b), (b, a)].into_iter().find(|(known, _)| matches!(***known, Node::Const(_)))?;
        return Some((if known.scalar()?.is_true() == (*op == BinaryOp::Or) { known } else { other }).clone());
    }
    if let (BinaryOp::Mul, Node::Unary(UnaryOp::Abs, signed)) = (op, &**a)
        && a == b
    {
        return Some(signed.binary(BinaryOp::Mul, signed));
    }
    if let (BinaryOp::Div, Node::Const(divisor)) = (op, &**b) {
        // The reciprocal of a power of two is exact, so the product is the quotient in every bit.
        let is_power = divisor.float().to_bits() << 12 == 0 && (1e-30..1e30).contains(&divisor.float().abs());
        return is_power
            .then(|| a.binary(BinaryOp::Mul, &Expr::constant(Scalar::F64(1.0 / divisor.float()).cast(node.dtype()))));
    }
    let ((a_low, a_high), (b_low, b_high)) = (range(a, extents)?, range(b, extents)?);
    match op {
        BinaryOp::Wrap | BinaryOp::Mirror | BinaryOp::Mod if 0 <= a_low && a_high < b_low => Some(a.clone()),
        BinaryOp::Wrap => {
            let joined = unwrapped(a, b)?;
            let (low, high) = range(&joined, extents)?;
            let wrapped = joined.binary(BinaryOp::Wrap, b);
            (-b_low <= low && high < 2 * b_low).then(|| simplify_node(&wrapped, extents).unwrap_or(wrapped))
        }
        BinaryOp::Mod if b.as_int().is_some() && a.affine().is_some() && -b_low <= a_low && a_high < 2 * b_low => {
            Some(a.binary(BinaryOp::Wrap, b))
        }
        BinaryOp::Min if a_high <= b_low => Some(a.clone()),
        BinaryOp::Min if b_high <= a_low => Some(b.clone()),
        BinaryOp::Max if a_high <= b_low => Some(b.clone()),
        BinaryOp::Max if b_high <= a_low => Some(a.clone()),
        BinaryOp::Lt if a_high < b_low || b_high <= a_low => truth(a_high < b_low),
        BinaryOp::Le if a_high <= b_low || b_high < a_low => truth(a_high <= b_low),
        BinaryOp::Eq | BinaryOp::Ne if a_high < b_low || b_high < a_low => truth(*op == BinaryOp::Ne),
        _ => None,
    }
}

/// `x + c`, for `Wrap(x, period) + c`.
fn unwrapped(expr: &Expr, period: &Expr) -> Option<Expr> {
    match &**expr {
        Node::Binary(BinaryOp::Wrap, inner, by) if by == period => Some(inner.clone()),
        Node::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) if b.as_int().is_some() => {
            Some(unwrapped(a, period)?.binary(*op, b))
        }
        _ => None,
    }
}

/// Bounds, both included, on an `int64` made of indices and constants.
pub fn range(expr: &Expr, extents: &[usize]) -> Option<(i128, i128)> {
    if expr.dtype() != DType::I64 || expr.depth() > MAX_DEPTH {
        return None;
    }
    let (low, high) = match (expr.affine(), &**expr) {
        (Some(affine), _) => {
            let reaches =
                affine.scales.iter().zip(extents).map(|(&scale, &extent)| scale as i128 * (extent as i128 - 1));
            let start = i128::from(affine.offset);
            reaches.fold((start, start), |(low, high), reach| (low + reach.min(0), high + reach.max(0)))
        }
        (_, Node::Binary(BinaryOp::Wrap | BinaryOp::Mirror | BinaryOp::Mod, _, period)) => {
            (0, i128::from(period.as_int().filter(|&period| period > 0)?) - 1)
        }
        (_, Node::Binary(op, a, b)) => {
            let (a, b) = (range(a, extents)?, range(b, extents)?);
            match op {
                BinaryOp::Add => (a.0 + b.0, a.1 + b.1),
                BinaryOp::Sub => (a.0 - b.1, a.1 - b.0),
                BinaryOp::Min => (a.0.min(b.0), a.1.min(b.1)),
                BinaryOp::Max => (a.0.max(b.0), a.1.max(b.1)),
                _ => return None,
            }
        }
        _ => return None,
    };
    // Past these bounds the value would have wrapped round.
    (i64::try_from(low).is_ok() && i64::try_from(high).is_ok()).then_some((low, high))
}
