//! Typed expressions for one element: an immutable graph, compared and hashed by structure.
//!
//! The constructors fold constants and keep affine subscripts in one normal form, `Node::Index`.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{BinaryOp, Buffer, DType, Scalar, UnaryOp, Var, philox};

/// The most axes that an array or a statement has.
pub const MAX_AXES: usize = 4;

/// `offset + Σ scales[axis] · index[axis]`, over the axes of the enclosing statement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Affine {
    pub scales: [i64; MAX_AXES],
    pub offset: i64,
}

/// One element of a buffer. It is in bounds for every index of its statement, even under a `Select`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub buffer: Buffer,
    /// An `int64` subscript for each axis of the buffer, or a single one that counts elements in row-major order.
    pub at: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A value that came from integers. A schedule may compile it in.
    Const(Scalar),
    /// A value that came from a float. It is a launch argument, so that changing it compiles nothing.
    Param(Scalar),
    Var(Var),
    /// An `int64` with at least one scale that is not zero.
    Index(Affine),
    Load(Access),
    Unary(UnaryOp, Expr),
    Binary(BinaryOp, Expr, Expr),
    /// A `bool`, the value where it holds, and the value elsewhere.
    Select([Expr; 3]),
    /// To the expression's own type, as `Scalar::cast` does it.
    Cast(Expr),
    /// Words 0 (low) and 1 of `philox(key, stream, element)`. All are `uint64`.
    Random([Expr; 3]),
}

#[derive(Debug)]
struct Shared {
    node: Node,
    dtype: DType,
    hash: u64,
    depth: u32,
}

#[derive(Clone, Debug)]
pub struct Expr(Arc<Shared>);

/// Trusts the 64-bit structural hash below the top node: a full comparison of two graphs can take exponential time.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        (self.0.hash, self.0.depth, self.0.dtype) == (other.0.hash, other.0.depth, other.0.dtype)
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl Deref for Expr {
    type Target = Node;
    fn deref(&self) -> &Node {
        &self.0.node
    }
}

impl Affine {
    /// The index along one axis.
    pub fn axis(axis: usize) -> Self {
        Self { scales: std::array::from_fn(|a| i64::from(a == axis)), offset: 0 }
    }

    /// The axis and its scale, if just one scale is not zero.
    pub fn only_axis(&self) -> Option<(usize, i64)> {
        let mut used = self.scales.iter().copied().enumerate().filter(|&(_, scale)| scale != 0);
        used.next().filter(|_| used.next().is_none())
    }

    /// `self + factor · other`.
    pub fn plus(self, factor: i64, other: Self) -> Self {
        let term = |a: i64, b: i64| a.wrapping_add(factor.wrapping_mul(b));
        Self {
            scales: std::array::from_fn(|a| term(self.scales[a], other.scales[a])),
            offset: term(self.offset, other.offset),
        }
    }
}

impl Access {
    /// Each element of the buffer at its own index.
    pub fn whole(buffer: &Buffer) -> Self {
        Self { buffer: buffer.clone(), at: (0..buffer.shape.len()).map(Expr::axis).collect() }
    }

    /// Whether the one subscript counts through a buffer of several axes.
    pub fn is_flat(&self) -> bool {
        self.at.len() != self.buffer.shape.len()
    }

    pub fn map(&self, change: impl FnMut(&Expr) -> Expr) -> Self {
        Self { buffer: self.buffer.clone(), at: self.at.iter().map(change).collect() }
    }
}

impl Node {
    pub fn children(&self) -> impl Iterator<Item = &Expr> {
        let (first, rest): (Option<&Expr>, &[Expr]) = match self {
            Self::Const(_) | Self::Param(_) | Self::Var(_) | Self::Index(_) => (None, &[]),
            Self::Load(access) => (None, &access.at),
            Self::Unary(_, a) | Self::Cast(a) => (Some(a), &[]),
            Self::Binary(_, a, b) => (Some(a), std::slice::from_ref(b)),
            Self::Select(parts) | Self::Random(parts) => (None, parts),
        };
        first.into_iter().chain(rest)
    }
}

impl Expr {
    fn new(node: Node, dtype: DType) -> Self {
        // SipHash, since equality rests on it.
        let mut hasher = std::hash::DefaultHasher::new();
        (&node, dtype).hash(&mut hasher);
        let depth = 1 + node.children().map(Self::depth).max().unwrap_or(0);
        Self(Arc::new(Shared { hash: hasher.finish(), node, dtype, depth }))
    }

    pub fn constant(value: Scalar) -> Self {
        Self::new(Node::Const(value), value.dtype())
    }

    pub fn param(value: Scalar) -> Self {
        Self::new(Node::Param(value), value.dtype())
    }

    /// A `Param` for a float, and a `Const` for anything else.
    pub fn literal(value: Scalar) -> Self {
        if value.dtype().is_float() { Self::param(value) } else { Self::constant(value) }
    }

    /// The indices of a statement with `rank` axes.
    pub fn axes(rank: usize) -> Vec<Self> {
        (0..rank).map(Self::axis).collect()
    }

    pub fn int(value: i64) -> Self {
        Self::constant(Scalar::I64(value))
    }

    pub fn bool(holds: bool) -> Self {
        Self::constant(Scalar::Bool(holds))
    }

    pub fn var(var: Var) -> Self {
        Self::new(Node::Var(var), var.dtype)
    }

    pub fn axis(axis: usize) -> Self {
        Self::index(Affine::axis(axis))
    }

    pub fn index(affine: Affine) -> Self {
        match affine.scales == [0; MAX_AXES] {
            true => Self::int(affine.offset),
            false => Self::new(Node::Index(affine), DType::I64),
        }
    }

    pub fn load(access: Access) -> Self {
        let dtype = access.buffer.dtype;
        Self::new(Node::Load(access), dtype)
    }

    pub fn unary(&self, op: UnaryOp) -> Self {
        let dtype = if op.is_test() { DType::Bool } else { self.dtype() };
        match (self.scalar(), self.affine()) {
            (Some(a), _) => Self::folded(a.unary(op), &[self]),
            (_, Some(a)) if op == UnaryOp::Neg => Self::index(Affine::default().plus(-1, a)),
            _ => Self::new(Node::Unary(op, self.clone()), dtype),
        }
    }

    pub fn binary(&self, op: BinaryOp, other: &Self) -> Self {
        assert_eq!(self.dtype(), other.dtype(), "the operands of {op:?} have one type");
        if let (Some(a), Some(b)) = (self.scalar(), other.scalar()) {
            return Self::folded(a.binary(op, b), &[self, other]);
        }
        match (op, self.affine(), other.affine(), self.as_int(), other.as_int()) {
            (BinaryOp::Add, Some(a), Some(b), ..) => Self::index(a.plus(1, b)),
            (BinaryOp::Sub, Some(a), Some(b), ..) => Self::index(a.plus(-1, b)),
            (BinaryOp::Mul, Some(a), _, _, Some(factor)) | (BinaryOp::Mul, _, Some(a), Some(factor), _) => {
                Self::index(Affine::default().plus(factor, a))
            }
            (BinaryOp::Add | BinaryOp::Sub, .., Some(0)) | (BinaryOp::Mul | BinaryOp::FloorDiv, .., Some(1)) => {
                self.clone()
            }
            (BinaryOp::Add, _, _, Some(0), _) | (BinaryOp::Mul, _, _, Some(1), _) => other.clone(),
            _ => {
                let dtype = if op.is_comparison() { DType::Bool } else { self.dtype() };
                Self::new(Node::Binary(op, self.clone(), other.clone()), dtype)
            }
        }
    }

    /// `self op value`, with the integer in `self`'s type.
    pub fn with(&self, op: BinaryOp, value: i64) -> Self {
        self.binary(op, &Self::int(value).cast(self.dtype()))
    }

    pub fn select(&self, then: &Self, otherwise: &Self) -> Self {
        assert_eq!((self.dtype(), then.dtype()), (DType::Bool, otherwise.dtype()));
        match self.scalar() {
            Some(holds) => (if holds.is_true() { then } else { otherwise }).clone(),
            None => Self::new(Node::Select([self.clone(), then.clone(), otherwise.clone()]), then.dtype()),
        }
    }

    pub fn cast(&self, dtype: DType) -> Self {
        match self.scalar() {
            _ if dtype == self.dtype() => self.clone(),
            Some(value) => Self::folded(value.cast(dtype), &[self]),
            None => Self::new(Node::Cast(self.clone()), dtype),
        }
    }

    pub fn random(parts: [Self; 3]) -> Self {
        let [Some(key), Some(stream), Some(element)] = parts.each_ref().map(|part| part.scalar()) else {
            return Self::new(Node::Random(parts), DType::U64);
        };
        let words = philox(key.bits(), stream.bits(), element.bits());
        Self::param(Scalar::U64(u64::from(words[0]) | u64::from(words[1]) << 32))
    }

    fn folded(value: Scalar, operands: &[&Self]) -> Self {
        match operands.iter().any(|operand| matches!(***operand, Node::Param(_))) {
            true => Self::param(value),
            false => Self::constant(value),
        }
    }

    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    /// The longest path to a leaf. Whatever builds deeper expressions bounds this, since walks recurse.
    pub fn depth(&self) -> u32 {
        self.0.depth
    }

    /// The value of a `Const` or a `Param`.
    pub fn scalar(&self) -> Option<Scalar> {
        match **self {
            Node::Const(value) | Node::Param(value) => Some(value),
            _ => None,
        }
    }

    /// The value of an `int64` `Const`.
    pub fn as_int(&self) -> Option<i64> {
        match **self {
            Node::Const(Scalar::I64(value)) => Some(value),
            _ => None,
        }
    }

    /// An `Index`, or an `int64` `Const`.
    pub fn affine(&self) -> Option<Affine> {
        match **self {
            Node::Index(affine) => Some(affine),
            _ => self.as_int().map(|offset| Affine { offset, ..Affine::default() }),
        }
    }

    /// The value of a small expression that has no index and no load.
    pub fn evaluate(&self, var: &impl Fn(Var) -> Scalar) -> Scalar {
        match &**self {
            Node::Const(value) | Node::Param(value) => *value,
            Node::Var(name) => var(*name),
            Node::Unary(op, a) => a.evaluate(var).unary(*op),
            Node::Binary(op, a, b) => a.evaluate(var).binary(*op, b.evaluate(var)),
            Node::Select([holds, a, b]) => (if holds.evaluate(var).is_true() { a } else { b }).evaluate(var),
            Node::Cast(a) => a.evaluate(var).cast(self.dtype()),
            Node::Index(_) | Node::Load(_) | Node::Random(_) => {
                unreachable!("only arithmetic is evaluated on the host")
            }
        }
    }

    /// Calls `see` once on each distinct node, operands first.
    pub fn visit(&self, see: &mut impl FnMut(&Self)) {
        fn walk(expr: &Expr, seen: &mut FxHashSet<u64>, see: &mut impl FnMut(&Expr)) {
            if seen.insert(expr.0.hash) {
                expr.children().for_each(|child| walk(child, seen, see));
                see(expr);
            }
        }
        walk(self, &mut FxHashSet::default(), see);
    }

    /// Whether any node passes the test.
    pub fn any(&self, test: impl Fn(&Self) -> bool) -> bool {
        let mut found = false;
        self.visit(&mut |node| found = found || test(node));
        found
    }

    /// The same operation on other operands.
    pub fn map_children(&self, mut go: impl FnMut(&Self) -> Self) -> Self {
        match &**self {
            Node::Const(_) | Node::Param(_) | Node::Var(_) | Node::Index(_) => self.clone(),
            Node::Load(access) => Self::load(access.map(go)),
            Node::Unary(op, a) => go(a).unary(*op),
            Node::Binary(op, a, b) => go(a).binary(*op, &go(b)),
            Node::Select([holds, a, b]) => go(holds).select(&go(a), &go(b)),
            Node::Cast(a) => go(a).cast(self.dtype()),
            Node::Random(parts) => Self::random(parts.each_ref().map(go)),
        }
    }

    /// Rebuilds from the leaves up. `change` sees each distinct node with its operands already rebuilt, and may
    /// replace it.
    pub fn rewrite(&self, change: &mut impl FnMut(&Self) -> Option<Self>) -> Self {
        self.rewrite_once_each(&mut FxHashMap::default(), change)
    }

    fn rewrite_once_each(
        &self,
        done: &mut FxHashMap<u64, Self>,
        change: &mut impl FnMut(&Self) -> Option<Self>,
    ) -> Self {
        if let Some(result) = done.get(&self.0.hash) {
            return result.clone();
        }
        let rebuilt = self.map_children(|child| child.rewrite_once_each(done, change));
        let result = change(&rebuilt).unwrap_or(rebuilt);
        done.insert(self.0.hash, result.clone());
        result
    }

    /// The expression with `indices[axis]` for the index along each axis.
    pub fn at(&self, indices: &[Self]) -> Self {
        self.rewrite(&mut |expr| {
            let Node::Index(affine) = &**expr else { return None };
            let terms = indices.iter().zip(affine.scales).filter(|&(_, scale)| scale != 0);
            Some(terms.fold(Self::int(affine.offset), |sum, (index, scale)| {
                index.with(BinaryOp::Mul, scale).binary(BinaryOp::Add, &sum)
            }))
        })
    }
}
