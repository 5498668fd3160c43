//! Arrays: strided views of buffers, as in NumPy.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Register;
use crate::ir::{Access, BinaryOp, Buffer, BufferId, DType, Expr, Scalar};

/// Which buffers some value still refers to.
#[derive(Default)]
pub struct Heap {
    pub live: RefCell<FxHashSet<BufferId>>,
    /// Freed once the statements that are recorded have run.
    pub dropped: RefCell<Vec<BufferId>>,
}

/// A buffer, for as long as a value refers to it. Its id is the evaluator's clock when it was made.
pub struct Storage {
    pub buffer: Buffer,
    pub(crate) heap: Rc<Heap>,
    /// The evaluator's clock at the last write.
    pub(crate) written: Cell<u64>,
    pub(crate) memo: RefCell<Memo>,
}

/// What the host knows of a buffer's contents, until the next write.
#[derive(Default)]
pub struct Memo {
    /// The bytes of a small table, so that a captured loop can use its entries as constants.
    pub bytes: Option<Arc<[u8]>>,
    /// For each view that has been used as a mask: the indices where it holds.
    pub nonzero: Vec<(Layout, Vec<Array>)>,
    pub distinct: Option<Distinct>,
}

/// A view's offset, and the extent and stride of each axis.
type Layout = (i64, Vec<(usize, i64)>);

/// Marks one of the arrays of indices from `where(mask)`, which together name no element twice.
#[derive(Clone, Copy, PartialEq)]
pub struct Distinct {
    /// The clock at the call.
    pub call: u64,
    pub arrays: usize,
    /// Every index is below this.
    pub extent: usize,
}

/// What a read past the end of an axis gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edge {
    None,
    Periodic,
    Neumann,
    Dirichlet(Scalar),
    /// Inherited from fields that disagree, or from a `dirichlet` one.
    Unclear,
}

/// A deferred subscript, in `range`, that moves a view by `stride` elements a step.
#[derive(Clone)]
pub struct Shift {
    pub register: Rc<Register>,
    pub stride: i64,
    pub range: (i64, i64),
}

#[derive(Clone)]
pub struct Array {
    pub storage: Rc<Storage>,
    pub shape: Vec<usize>,
    /// In elements.
    pub strides: Vec<i64>,
    pub offset: i64,
    pub(crate) shifts: Vec<Shift>,
    /// One for each axis, or none at all.
    pub(crate) edges: Vec<Edge>,
}

impl Memo {
    pub fn is_some(&self) -> bool {
        self.bytes.is_some() || !self.nonzero.is_empty() || self.distinct.is_some()
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.heap.live.borrow_mut().remove(&self.buffer.id);
        self.heap.dropped.borrow_mut().push(self.buffer.id);
    }
}

pub fn row_major(shape: &[usize]) -> Vec<i64> {
    (0..shape.len()).map(|axis| shape[axis + 1..].iter().map(|&extent| extent.max(1) as i64).product()).collect()
}

/// A shape as Python prints it.
pub fn shape_text(shape: &[usize]) -> String {
    format!("({}{})", shape.iter().format(", "), if shape.len() == 1 { "," } else { "" })
}

impl Array {
    pub(crate) fn whole(storage: Rc<Storage>) -> Self {
        let shape = storage.buffer.shape.to_vec();
        Self { strides: row_major(&shape), shape, storage, offset: 0, shifts: Vec::new(), edges: Vec::new() }
    }

    pub fn buffer(&self) -> &Buffer {
        &self.storage.buffer
    }

    pub fn dtype(&self) -> DType {
        self.buffer().dtype
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether the elements are exactly the buffer's, in its order.
    pub fn fills_buffer(&self) -> bool {
        let mut axes = self.shape.iter().zip(&self.strides).zip(row_major(&self.shape));
        self.size() == self.buffer().elements()
            && axes.all(|((&extent, &stride), dense)| extent == 1 || stride == dense)
    }

    /// Changes whenever the buffer is written.
    pub fn version(&self) -> u64 {
        self.storage.written.get()
    }

    pub(crate) fn layout(&self) -> Option<Layout> {
        self.shifts.is_empty().then(|| (self.offset, self.axes().collect()))
    }

    pub fn shares(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.storage, &other.storage)
    }

    /// Whether both take the same elements of buffers that are alike.
    pub(crate) fn same_layout(&self, other: &Self) -> bool {
        let (a, b) = (self.buffer(), other.buffer());
        (&self.shape, &self.strides, self.offset) == (&other.shape, &other.strides, other.offset)
            && (a.dtype, &a.shape, a.usm) == (b.dtype, &b.shape, b.usm)
            && self.shifts.is_empty()
            && other.shifts.is_empty()
    }

    pub(crate) fn edge(&self, axis: usize) -> Edge {
        self.edges.get(axis).copied().unwrap_or(Edge::None)
    }

    /// Another view of the same buffer, from an extent and a stride for each axis.
    pub(crate) fn view(&self, axes: impl IntoIterator<Item = (usize, i64)>) -> Self {
        let (shape, strides) = axes.into_iter().unzip();
        Self { shape, strides, edges: Vec::new(), ..self.clone() }
    }

    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, i64)> + ExactSizeIterator + '_ {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// `count` elements along an axis, from `start` and `step` apart.
    pub fn sliced(&self, axis: usize, start: i64, count: usize, step: i64) -> Self {
        let mut view = self.view(self.axes());
        view.offset += if count > 0 { start * view.strides[axis] } else { 0 };
        view.shape[axis] = count;
        view.strides[axis] *= if count > 1 { step } else { 1 };
        view
    }

    /// The view at one position of an axis, without that axis.
    pub fn picked(&self, axis: usize, position: usize) -> Self {
        let line = self.sliced(axis, position as i64, 1, 1);
        line.view(line.axes().enumerate().filter(|&(other, _)| other != axis).map(|(_, kept)| kept))
    }

    /// With a new axis of one element.
    pub(crate) fn expanded(&self, axis: usize) -> Self {
        self.view(self.axes().take(axis).chain([(1, 0)]).chain(self.axes().skip(axis)))
    }

    pub fn transposed(&self, order: impl IntoIterator<Item = usize>) -> Self {
        self.view(order.into_iter().map(|axis| (self.shape[axis], self.strides[axis])))
    }

    /// The view that repeats to `shape`, if NumPy's rule allows it.
    pub(crate) fn broadcast(&self, shape: &[usize]) -> Option<Self> {
        let missing = shape.len().checked_sub(self.rank())?;
        let axes = std::iter::repeat_n((1, 0), missing).chain(self.axes()).zip(shape);
        let axes = axes.map(
            |((extent, stride), &to)| if extent == to { Some((to, stride)) } else { (extent == 1).then_some((to, 0)) },
        );
        Some(self.view(axes.collect::<Option<Vec<_>>>()?))
    }

    /// The same elements in row-major order under another shape of the same size, if strides can express that.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        if self.size() == 0 {
            return Some(self.view(shape.iter().copied().zip(row_major(shape))));
        }
        let mut old = self.axes().filter(|&(extent, _)| extent != 1).rev();
        // The run of evenly spaced elements that the next new axis, from the right, is cut from.
        let (mut run, mut stride) = (1, 0);
        let mut axes = Vec::new();
        for &extent in shape.iter().rev() {
            while run % extent != 0 {
                let (more, apart) = old.next()?;
                if run > 1 && apart != stride * run as i64 {
                    return None;
                }
                (run, stride) = (run * more, if run > 1 { stride } else { apart });
            }
            axes.push((extent, stride));
            (run, stride) = (run / extent, stride * extent as i64);
        }
        Some(self.view(axes.into_iter().rev()))
    }

    /// The element at these subscripts, each within its axis. It has a subscript for each axis of the buffer where
    /// no axis of the view runs across two of them, since schedules can only follow those.
    pub fn access(&self, subscripts: &[Expr]) -> Access {
        let axes = self.axes().zip(subscripts).filter(|&((extent, stride), _)| extent > 1 && stride != 0);
        let terms: Vec<_> = axes
            .map(|((extent, stride), subscript)| (subscript.clone(), stride, (0, extent as i64 - 1)))
            .chain(self.shifts.iter().map(|shift| (shift.register.expr().cast(DType::I64), shift.stride, shift.range)))
            .collect();
        let add = |sum: &Expr, term: &Expr, scale| term.with(BinaryOp::Mul, scale).binary(BinaryOp::Add, sum);
        let buffer = self.buffer();
        let dense = row_major(&buffer.shape);
        let by_axis = || {
            let start = |(&stride, &extent): (&i64, &usize)| self.offset / stride % extent.max(1) as i64;
            let mut at: Vec<_> = dense.iter().zip(&*buffer.shape).map(start).map(|x| (Expr::int(x), x, x)).collect();
            for (term, stride, (least, most)) in &terms {
                let axis = (0..at.len()).find(|&axis| buffer.shape[axis] > 1 && stride % dense[axis] == 0)?;
                let (scale, (sum, low, high)) = (stride / dense[axis], &at[axis]);
                let (a, b) = (least * scale, most * scale);
                at[axis] = (add(sum, term, scale), low + a.min(b), high + a.max(b));
            }
            let inside = |((sum, low, high), &extent): ((Expr, i64, i64), &usize)| {
                (low >= 0 && high < extent as i64).then_some(sum)
            };
            at.into_iter().zip(&*buffer.shape).map(inside).collect::<Option<_>>()
        };
        let flat =
            || vec![terms.iter().fold(Expr::int(self.offset), |sum, (term, stride, _)| add(&sum, term, *stride))];
        Access { buffer: buffer.clone(), at: by_axis().unwrap_or_else(flat) }
    }

    pub fn load(&self, subscripts: &[Expr]) -> Expr {
        Expr::load(self.access(subscripts))
    }

    /// The element at a statement's own indices.
    pub fn element(&self) -> Expr {
        self.load(&Expr::axes(self.rank()))
    }

    /// Where each element lies in the buffer, in row-major order, unless that is deferred.
    pub(crate) fn positions(&self) -> Option<Vec<usize>> {
        let moved = self.shifts.iter().map(|shift| Some(shift.register.value.get()?.integer() as i64 * shift.stride));
        let start = self.offset + moved.sum::<Option<i64>>()?;
        let positions = self.axes().fold(vec![start], |outer, (extent, stride)| {
            outer.into_iter().flat_map(|at| (0..extent as i64).map(move |step| at + step * stride)).collect()
        });
        Some(positions.into_iter().map(|at| at as usize).collect())
    }

    /// The elements in row-major order, if the host holds a copy.
    pub(crate) fn remembered(&self) -> Option<Vec<Scalar>> {
        let (bytes, dtype) = (self.storage.memo.borrow().bytes.clone()?, self.dtype());
        let positions = (self.size() <= bytes.len()).then(|| self.positions())??;
        Some(positions.into_iter().map(|at| Scalar::from_bytes(dtype, &bytes[at * dtype.bytes()..])).collect())
    }
}
