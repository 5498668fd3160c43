//! One pass over some indices, as vector loops: the values that it works out, and where they go.

use itertools::Itertools;
use syclab_lang::ir::{Access, Affine, Assign, Expr};

use crate::cpp::{Lanes, Stored, Vectors, Writer};
use crate::passes::{Place, cost, reads};

/// Two rows at once share loads, but only while both fit in registers.
const LARGEST_PAIRED: usize = 24;

/// A loop along a row is unrolled until its body costs about this much.
const UNROLLED_COST: usize = 32;

#[derive(Clone)]
pub enum Sink {
    Memory(Access),
    /// The name of a `vec::Extreme`.
    Extreme(String),
}

#[derive(Clone)]
pub struct Output {
    pub sink: Sink,
    pub value: Expr,
}

pub struct Pass {
    /// The last fills a vector at least.
    pub extents: Vec<usize>,
    pub lanes: Lanes,
    pub outputs: Vec<Output>,
}

impl Output {
    pub fn of(assign: &Assign) -> Self {
        Self { sink: Sink::Memory(assign.target.clone()), value: assign.value.clone() }
    }

    pub fn target(&self) -> Option<&Access> {
        if let Sink::Memory(target) = &self.sink { Some(target) } else { None }
    }

    /// The same, `by` indices further along an axis.
    pub fn moved(&self, rank: usize, axis: usize, by: usize) -> Self {
        let index = |a| Expr::index(Affine { offset: if a == axis { by as i64 } else { 0 }, ..Affine::axis(a) });
        let indices = (0..rank).map(index).collect_vec();
        let sink = self.target().map_or(self.sink.clone(), |target| Sink::Memory(target.map(|at| at.at(&indices))));
        Self { sink, value: self.value.at(&indices) }
    }
}

impl Pass {
    /// For a pass in which no index reads what another writes.
    pub fn write(&self, w: &mut Writer) {
        let (&length, outer) = self.extents.split_last().expect("a pass has an axis");
        let (lanes, price) = (self.lanes.count, self.cost());
        // The last vector of a row overlaps the one before, and the last pair of rows may too. That is harmless where
        // the target is not read; where it is, the last vector is worked out first.
        let is_read = |target: &Access| {
            self.outputs.iter().any(|output| reads(&output.value).contains(&Place::Buffer(target.buffer.id)))
        };
        let is_repeatable = !self.outputs.iter().filter_map(Output::target).any(is_read);
        let mut outputs = self.outputs.clone();
        if is_repeatable && outer.last().is_some_and(|&rows| rows > 8) && price <= LARGEST_PAIRED {
            let next = self.outputs.iter().map(|output| output.moved(self.extents.len(), outer.len() - 1, 1));
            let both = self.outputs.iter().cloned().chain(next).collect_vec();
            if loads(&both).len() + 2 <= 2 * loads(&self.outputs).len() {
                outputs = both;
            }
        }
        for (axis, &extent) in outer.iter().enumerate() {
            let step = if axis + 1 == outer.len() { outputs.len() / self.outputs.len() } else { 1 };
            open_loop(w, Writer::INDICES[axis], extent, step, 1);
        }
        let along_row = |w: &mut Writer, length: usize| {
            let (turns, most) = (length.div_ceil(lanes), UNROLLED_COST / (price + 1));
            let unrolled = if turns <= most { turns } else { 1 << most.clamp(1, 4).ilog2() };
            open_loop(w, Writer::INDICES[outer.len()], length, lanes, unrolled);
            let names = self.work_out(w, &outputs, &[]);
            self.put(w, &outputs, &names);
            w.close();
        };
        if length % lanes == 0 || is_repeatable && length < 16 * lanes {
            along_row(w, length);
        } else {
            w.open("");
            w.line(format!("const int64_t {} = {};", Writer::INDICES[outer.len()], length - lanes));
            let names = self.work_out(w, &outputs, &[]);
            along_row(w, length / lanes * lanes);
            self.put(w, &outputs, &names);
            w.close();
        }
        outer.iter().for_each(|_| w.close());
    }

    pub fn cost(&self) -> usize {
        self.outputs.iter().map(|output| cost(&output.value)).max().unwrap_or(0)
    }

    /// Names each output's value. `known` has the text of some parts.
    pub fn work_out(&self, w: &mut Writer, outputs: &[Output], known: &[(Expr, String)]) -> Vec<String> {
        let values = outputs.iter().map(|output| &output.value).collect_vec();
        Vectors::new(w, self.lanes, &mut |_, _| None, &Writer::read).knowing(known).values(&values)
    }

    pub fn put(&self, w: &mut Writer, outputs: &[Output], names: &[String]) {
        for (output, name) in outputs.iter().zip(names) {
            match &output.sink {
                Sink::Memory(target) => {
                    Vectors::new(w, self.lanes, &mut |_, _| None, &Writer::write).store(target, name, Stored::All)
                }
                Sink::Extreme(extreme) => w.line(format!("{extreme}.take({name});")),
            }
        }
    }
}

/// Opens a loop over `0..extent` in steps, of which the last is drawn back to end at `extent`.
pub fn open_loop(w: &mut Writer, index: &str, extent: usize, step: usize, unrolled: usize) {
    w.line(format!("#pragma unroll {unrolled}"));
    if extent.is_multiple_of(step) {
        return w.open(format!("for (int64_t {index} = 0; {index} < {extent}; {index} += {step})"));
    }
    w.open(format!("for (int64_t from = 0; from < {extent}; from += {step})"));
    w.line(format!("const int64_t {index} = np::minimum(from, {}L);", extent - step));
}

/// The distinct loads of the outputs' values.
pub fn loads(outputs: &[Output]) -> Vec<Access> {
    outputs.iter().flat_map(|output| crate::passes::loads(&output.value)).unique().collect()
}
