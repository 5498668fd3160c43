//! The vector loop along a row, from `from` up to `to`, in the terms that `rows` sets out.

use itertools::{Itertools, iproduct};
use syclab_lang::ir::{Access, Affine, BinaryOp, Buffer, DType, Expr, Node};

use super::folds::{Folds, Taken};
use super::groups::Sink;
use super::rows::Rows;
use super::sliding::Sliding;
use super::streaming::is_line;
use super::tiling::Jam;
use crate::cpp::{Stored, Vectors, Writer, position, type_name};
use crate::fused::{AXES, LAST, MIDDLE, Point, SWEEP, StageId, Tap, coordinate};
use crate::ids::Ids;
use crate::linear::is_uniform;
use crate::passes::has_load;

pub(super) struct RowLoop<'a> {
    rows: &'a Rows<'a>,
    is_fast: bool,
    jam: Jam,
    /// The slices of rings that it touches: a stage, and an offset from the loop's own slice. Each stands as a
    /// buffer, numbered by its place here.
    slices: Vec<(StageId, i64)>,
}

/// Makes a parameter of what the host can work out, such as `t + 3`, so that the text is the same for every turn.
fn from_host(w: &mut Writer, node: &Expr) -> Option<String> {
    (node.dtype() == DType::I64 && node.depth() > 1 && is_uniform(node)).then(|| w.value(node))
}

fn indices(further: Point) -> [Expr; AXES] {
    std::array::from_fn(|axis| coordinate(axis, further[axis]))
}

fn ring_row(buffer: &Buffer) -> Option<String> {
    Ids::Slices.number(buffer.id.0).map(|number| format!("r{number}"))
}

impl<'a> RowLoop<'a> {
    pub fn new(rows: &'a Rows, is_fast: bool) -> Self {
        Self { rows, is_fast, jam: if is_fast { rows.jam } else { Jam { slices: 1, rows: 1 } }, slices: Vec::new() }
    }

    pub fn write(mut self, w: &mut Writer) {
        let (&Rows { fusion, group, .. }, is_fast, lanes) = (self.rows, self.is_fast, self.rows.group.lanes);
        let (mut sinks, mut values, mut patches) = (Vec::new(), Vec::new(), Vec::new());
        let outputs = group.outputs.iter().enumerate();
        for (slice, row, (number, output)) in iproduct!(0..self.jam.slices, 0..self.jam.rows, outputs) {
            let further = [slice, row, 0];
            sinks.push((number, further, self.placed_sink(&output.sink, further)));
            values.push(self.placed(if is_fast { &output.inner } else { &output.value }, further, is_fast));
            let patch = self.rows.patches.get(number).filter(|_| is_fast);
            patches.extend(patch.map(|patch| [&output.inner, patch].map(|expr| self.placed(expr, further, false))));
        }
        self.point_to_slices(w);
        let folds = Folds::begin(w, group, [self.jam.slices - 1, self.jam.rows - 1, 0]);
        let load = |w: &mut Writer, load: &Expr| self.work_out(w, &[load], &[]).remove(0);
        // In 3D a loop mostly waits for the outer caches, and shuffles only pay for a wide stencil.
        let fewest = if fusion.extents[MIDDLE] > 1 { 4 } else { 2 };
        let mut sliding = Sliding::of(if is_fast { &values } else { &[] }, lanes, fewest);
        w.line(format!("const int64_t l = from & -{}, k = l, first_l = l;", lanes.count));
        sliding.begin(w, &load);
        self.open(w);
        let known = sliding.turn(w, &load);
        let names = self.work_out(w, &values.iter().collect_vec(), &known);
        sliding.pass_on(w);
        let names = if patches.is_empty() { names } else { self.patch(w, &patches, names) };
        let bounds = (!is_fast && group.is_store()).then_some(("from - l", "to - l"));
        let mut folded = Vec::new();
        for (&(output, further, ref sink), name) in sinks.iter().zip(&names) {
            match sink {
                Sink::Memory(target) => self.store(w, target, name, bounds),
                _ => folded.push(Taken { output, further, sink, name }),
            }
        }
        folds.take(w, &folded, bounds);
        w.close();
        folds.end(w);
    }

    /// For a group that is only a copy, past the cache.
    pub fn stream_row(mut self, w: &mut Writer, tap: Tap, target: &Access) {
        self.in_ring(tap, [0; AXES]);
        self.point_to_slices(w);
        w.line("const int64_t k = from;");
        let (pointer, at) = (self.pointer(w, &target.buffer), w.expr(&position(target), &mut from_host));
        w.line(format!("tile::stream_row({pointer} + {at}, r0 + from, to - from);"));
    }

    fn pointer(&self, w: &mut Writer, buffer: &Buffer) -> String {
        ring_row(buffer).unwrap_or_else(|| self.rows.fusion.target(w, buffer))
    }

    fn point_to_slices(&self, w: &mut Writer) {
        let Rows { fusion, tiling, stages, .. } = self.rows;
        for (number, (stage, slice)) in self.slices.iter().enumerate() {
            let (name, pitch) = (type_name(fusion.stages[*stage].dtype), tiling.slice.pitch);
            let ring = stages.iter().position(|known| known == stage).expect("the group reads or writes it");
            let row = if tiling.slice.rows > 1 { format!(" + m * {pitch}") } else { String::new() };
            w.line(format!("{name}* const r{number} = (ring{ring} + (y - first))[{slice}]{row};"));
        }
    }

    /// Opens the loop, and fetches a line of each stream.
    fn open(&self, w: &mut Writer) {
        let streams = 0..if self.is_fast { self.rows.streams } else { 0 };
        for number in streams.clone() {
            w.line(format!(
                "uint64_t soon{number} = stream{number}.start + (y - first) * stream{number}.slice + m * stream{number}.row;
const uint64_t row{number} = stream{number}.row, point{number} = stream{number}.point;"
            ));
        }
        w.line("#pragma nounroll");
        w.open(format!("for (int64_t l = first_l; l < to; l += {})", self.rows.group.lanes.count));
        for (number, row) in iproduct!(streams.clone(), 0..self.jam.rows) {
            w.line(format!("tile::fetch(soon{number} + {row} * row{number});"));
        }
        streams.for_each(|number| w.line(format!("soon{number} += point{number};")));
        w.line(format!("const int64_t k = {};", if self.is_fast { "l".into() } else { self.rows.on_grid(LAST, "l") }));
    }

    fn work_out(&self, w: &mut Writer, values: &[&Expr], known: &[(Expr, String)]) -> Vec<String> {
        let source = |w: &mut Writer, buffer: &Buffer| ring_row(buffer).unwrap_or_else(|| w.read(buffer));
        Vectors::new(w, self.rows.group.lanes, &mut from_host, &source).knowing(known).values(values)
    }

    /// Mends the named values in a vector that leaves the core. Each has its expression and its patch.
    fn patch(&self, w: &mut Writer, patches: &[[Expr; 2]], names: Vec<String>) -> Vec<String> {
        let group = self.rows.group;
        let known = patches.iter().map(|[inner, _]| inner.clone()).zip(names).collect_vec();
        let names = known.iter().map(|_| w.fresh("patched")).collect_vec();
        names.iter().zip(&known).for_each(|(name, (_, inner))| w.line(format!("auto {name} = {inner};")));
        let (lo, hi) = (group.core.lo[LAST], group.core.hi[LAST] - group.lanes.count as i64);
        w.open(format!("if (__builtin_expect(l < {lo} || l > {hi}, false))"));
        let patched = self.work_out(w, &patches.iter().map(|[_, patch]| patch).collect_vec(), &known);
        names.iter().zip(patched).for_each(|(name, value)| w.line(format!("{name} = {value};")));
        w.close();
        names
    }

    fn store(&self, w: &mut Writer, target: &Access, name: &str, bounds: Option<(&str, &str)>) {
        let Rows { group, tiling, .. } = self.rows;
        let sink = |w: &mut Writer, buffer: &Buffer| self.pointer(w, buffer);
        let stored = match bounds {
            Some((from, to)) => Stored::Between(from, to),
            None if tiling.streamed.contains(&target.buffer) && is_line(group, target) => Stored::Streamed,
            None => Stored::All,
        };
        Vectors::new(w, group.lanes, &mut from_host, &sink).store(target, name, stored);
    }

    /// A sink `further` on, with a ring as the memory that it is.
    fn placed_sink(&mut self, sink: &Sink, further: Point) -> Sink {
        match sink {
            Sink::Ring(stage) => Sink::Memory(self.in_ring(Tap { stage: *stage, offset: [0; AXES] }, further)),
            Sink::Memory(access) => Sink::Memory(access.map(|at| at.at(&indices(further)))),
            Sink::Band(access, band) => Sink::Band(access.map(|at| at.at(&indices(further))), *band),
            Sink::Total(_) => sink.clone(),
        }
    }

    /// An expression `further` on, with loads for its taps. Unless it is for the core, its loads are kept in bounds.
    fn placed(&mut self, value: &Expr, further: Point, is_in_core: bool) -> Expr {
        let (&Rows { fusion, group, .. }, mut indices) = (self.rows, indices(further));
        let (extent, lanes) = (fusion.extents[LAST], group.lanes.count as i64);
        if !is_in_core && fusion.periodic[LAST] && extent % lanes != 0 && !group.is_store() {
            indices[LAST] = indices[LAST].with(if extent < lanes { BinaryOp::Mod } else { BinaryOp::Wrap }, extent);
        }
        value.at(&indices).rewrite(&mut |node| {
            let Node::Load(access) = &**node else { return None };
            Some(Expr::load(match Tap::of(access) {
                Some(tap) => self.in_ring(tap, further),
                None if is_in_core && !access.at.iter().any(has_load) => return None,
                // Lanes that are not needed may lie off the grid, or look up with a value that was never worked out.
                None => {
                    let last = access.buffer.elements() as i64 - 1;
                    let at = position(access).with(BinaryOp::Max, 0).with(BinaryOp::Min, last);
                    Access { buffer: access.buffer.clone(), at: vec![at] }
                }
            }))
        })
    }

    fn in_ring(&mut self, tap: Tap, further: Point) -> Access {
        let slice = (tap.stage, tap.offset[SWEEP] + further[SWEEP]);
        let number = self.slices.iter().position(|&known| known == slice).unwrap_or_else(|| {
            self.slices.push(slice);
            self.slices.len() - 1
        });
        let (dtype, pitch) = (self.rows.fusion.stages[tap.stage].dtype, self.rows.tiling.slice.pitch);
        let column = Expr::index(Affine { offset: tap.offset[LAST], ..Affine::axis(AXES) });
        let at = vec![Expr::int(tap.offset[MIDDLE] + further[MIDDLE]), column];
        Access { buffer: Ids::Slices.buffer(number, dtype, &[1, pitch as usize]), at }
    }
}
